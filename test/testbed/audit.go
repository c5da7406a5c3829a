package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  verbs: [create, update, patch, delete]
  resources:
  - {group: operators.coreos.com, resources: [subscriptions, installplans, catalogsources, operatorgroups]}
  - {group: olm.operatorframework.io, resources: [clusterextensions, clustercatalogs]}
- level: Metadata
  users: ["system:serviceaccount:subgate-system:subgate"]
  resources: [{group: olm.operatorframework.io}]
- level: Metadata
  users: ["system:serviceaccount:subgate-system:subgate"]
  nonResourceURLs: ["/apis/olm.operatorframework.io*"]
`

// auditLog follows the API server's audit log, which records the writes to OLM's objects, and all that the gate asks of OLM v1's API.
type auditLog struct {
	policy, path string

	mu     sync.Mutex
	offset int64
	events map[string]map[string]string // annotations by audit ID
}

func newAuditLog(dir string) (*auditLog, error) {
	a := &auditLog{
		policy: filepath.Join(dir, "audit-policy.yaml"),
		path:   filepath.Join(dir, "audit.log"),
		events: map[string]map[string]string{},
	}
	return a, os.WriteFile(a.policy, []byte(auditPolicy), 0o600)
}

// RequestsForOLMv1 counts those for its API, discovery included, that the audit log has so far.
func (c *Cluster) RequestsForOLMv1() (int, error) {
	log, err := os.ReadFile(c.audit.path)
	return bytes.Count(log, []byte(`"requestURI":"/apis/olm.operatorframework.io`)), err
}

// annotations waits for a request's event, which is written only after the response has been sent.
func (a *auditLog) annotations(ctx context.Context, id string) (annotations map[string]string, err error) {
	err = Poll(ctx, func() error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if err := a.catchUp(); err != nil {
			return err
		}
		var found bool
		annotations, found = a.events[id]
		if !found {
			return fmt.Errorf("the audit log has no event %s", id)
		}
		return nil
	})
	return annotations, err
}

func (a *auditLog) catchUp() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	unread, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(unread[:bytes.LastIndexByte(unread, '\n')+1]) {
		var event struct {
			AuditID     string            `json:"auditID"`
			Annotations map[string]string `json:"annotations"`
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		a.events[event.AuditID] = event.Annotations
		a.offset += int64(len(line))
	}
	return nil
}
