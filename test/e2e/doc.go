// Package e2e tests the gate on a one-node cluster with a real kubelet, containerd and OLM.
//
// run.sh starts the cluster and runs these tests inside its namespaces. Anywhere else they are skipped.
package e2e
