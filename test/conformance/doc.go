// Package conformance compares the gate's mirror, signature and keyring rules with the code that nodes run.
// It is a module of its own, so that the product does not depend on k8s.io/kubernetes.
package conformance
