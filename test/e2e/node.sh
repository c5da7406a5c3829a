#!/usr/bin/env bash
# The first process of the cluster's namespaces. It starts every server of a one-node cluster and then waits.
# run.sh runs it; never run it by hand, since it mounts over system folders.
set -euo pipefail
[[ $$ == 1 ]] || { echo "node.sh must be the first process of a PID namespace" >&2; exit 2; }

state=$1
config=$(cd "$(dirname "$0")/config" && pwd)
node_ip=10.200.0.1
export KUBECONFIG=$state/kubeconfig
cd "$state"

serve() { "$@" &>"log/${log:-$1}.log" & }

isolate() {
  mount --make-rprivate /
  hostname node
  # The kubelet, containerd and the network plugins write to these, whatever their configuration says.
  mount -t tmpfs none /run
  mount -t tmpfs none /var/log
  mkdir -p var-lib/{changes,work}
  mount -t overlay none -o "lowerdir=/var/lib,upperdir=$state/var-lib/changes,workdir=$state/var-lib/work" /var/lib
  mkdir -p /var/lib/kubelet
  mount -t tmpfs none /var/lib/kubelet
  mount --make-rshared /

  # Settings that are global to the machine and that the kubelet would change. It gets files that already agree with it.
  local setting
  for setting in vm.overcommit_memory=1 vm.panic_on_oom=0 kernel.panic=10 kernel.panic_on_oops=1 \
    kernel.keys.root_maxkeys=1000000 kernel.keys.root_maxbytes=25000000; do
    local name=${setting%=*}
    echo "${setting#*=}" >"/run/$name"
    [[ ! -e /proc/sys/${name//.//} ]] || mount --bind "/run/$name" "/proc/sys/${name//.//}"
  done
}

make_network() {
  ip link set lo up
  ip link add uplink type bridge
  ip address add "$node_ip/24" dev uplink
  ip link set uplink up
  # It leads nowhere, but Service addresses need a route before kube-proxy can rewrite them.
  ip route add default dev uplink
  mount --bind hosts /etc/hosts
  mount --bind resolv.conf /etc/resolv.conf
}

make_credentials() {
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30)
  local names=IP:$node_ip,IP:10.96.0.1,DNS:kubernetes.default.svc,DNS:registry.test,DNS:private.test,DNS:source.test,DNS:nodes.test,DNS:catalogs.extensions.svc
  openssl req -x509 "${key[@]}" -subj /CN=subgate-e2e -keyout ca.key -out ca.crt
  openssl req -x509 "${key[@]}" -subj /CN=node -keyout node.key -out node.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=$names"
  # With this one, the API server calls aggregated APIs.
  openssl req -x509 "${key[@]}" -subj /CN=front-proxy -keyout front-proxy.key -out front-proxy.crt
  openssl ecparam -genkey -name prime256v1 -noout -out accounts.key
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  kubectl config set-cluster e2e --server "https://$node_ip:6443" --certificate-authority ca.crt --embed-certs
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context e2e --cluster e2e --user admin
  kubectl config use-context e2e
}

start_registries() {
  log=public serve docker-registry serve registry.yaml
  # The account is fixture.Username and fixture.Password.
  htpasswd -Bbc -C 4 htpasswd puller fixture-password
  log=private REGISTRY_HTTP_ADDR=$node_ip:5001 REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY=$state/private \
    REGISTRY_AUTH=htpasswd REGISTRY_AUTH_HTPASSWD_REALM=e2e REGISTRY_AUTH_HTPASSWD_PATH=$state/htpasswd \
    serve docker-registry serve registry.yaml

  mkdir -p hosts.d/{registry.test:5000,private.test:5001,mirrored.test:5002,source.test:5000,nodes.test:5001}
  # No policy tells the gate of these two: a mirror for a source that answers, and a login in containerd.toml.
  cp mirror.toml hosts.d/source.test:5000/hosts.toml
  cp ca.crt hosts.d/nodes.test:5001/
  cp ca.crt hosts.d/registry.test:5000/
  cp ca.crt hosts.d/private.test:5001/
  mv mirror.toml hosts.d/mirrored.test:5002/hosts.toml
}

start_control_plane() {
  serve etcd --data-dir /run/etcd --log-level warn
  serve kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$node_ip" --cert-dir /run/apiserver \
    --service-cluster-ip-range 10.96.0.0/16 --kubelet-preferred-address-types InternalIP \
    --tls-cert-file node.crt --tls-private-key-file node.key --client-ca-file ca.crt --token-auth-file tokens.csv \
    --authorization-mode RBAC --enable-priority-and-fairness=false --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --proxy-client-cert-file front-proxy.crt --proxy-client-key-file front-proxy.key --requestheader-client-ca-file front-proxy.crt \
    --requestheader-username-headers X-Remote-User --requestheader-group-headers X-Remote-Group --requestheader-extra-headers-prefix X-Remote-Extra- \
    --enable-admission-plugins PodNodeSelector,PodTolerationRestriction,OwnerReferencesPermissionEnforcement \
    --audit-policy-file audit.yaml --audit-log-path log/audit.json
  until kubectl get --raw /readyz &>/dev/null; do sleep 1; done

  local common=(--kubeconfig kubeconfig --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 400)
  serve kube-controller-manager "${common[@]}" --root-ca-file ca.crt --service-account-private-key-file accounts.key
  serve kube-scheduler "${common[@]}"
}

start_node() {
  serve kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip "$node_ip" --housekeeping-interval 1m
  # Zeros leave the machine's connection tracking settings alone.
  serve kube-proxy --kubeconfig kubeconfig --cluster-cidr 10.244.0.0/22 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  serve coredns -conf Corefile
  until kubectl wait --for condition=Ready node/node &>/dev/null; do sleep 1; done
}

mkdir -p log cni
for file in "$config"/*; do
  sed "s|@STATE@|$state|g; s|@NODE_IP@|$node_ip|g" "$file" >"${file##*/}"
done
mv pods.conflist cni/

isolate
make_network
make_credentials
start_registries
serve containerd --config containerd.toml
start_control_plane
start_node
touch ready
# As the first process, this one must also reap orphans, which waiting does.
wait
