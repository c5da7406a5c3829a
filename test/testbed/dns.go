package testbed

import (
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// dns is the only name server that a gate can ask. It knows the catalogs' Services, and nothing outside this machine.
type dns struct {
	conn net.PacketConn

	mu    sync.Mutex
	known map[string]bool
	asked []string
}

func startDNS() (*dns, error) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &dns{conn: conn, known: map[string]bool{}}
	go d.serve()
	return d, nil
}

func (d *dns) add(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.known[name] = true
}

func (d *dns) serve() {
	packet := make([]byte, 4096)
	for {
		size, client, err := d.conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		if reply, err := d.answer(query.ID, query.Questions[0]).Pack(); err == nil {
			_, _ = d.conn.WriteTo(reply, client)
		}
	}
}

func (d *dns) answer(id uint16, question dnsmessage.Question) *dnsmessage.Message {
	name := strings.TrimSuffix(question.Name.String(), ".")
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.asked, name) {
		d.asked = append(d.asked, name)
	}

	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: id, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	switch {
	case !d.known[name]:
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	return reply
}

// DNSEnv is the variable that makes this the only name server of a command from Build.
func (c *Cluster) DNSEnv() string { return "SUBGATE_TESTBED_DNS=" + c.dns.conn.LocalAddr().String() }

// NamesLookedUp lists the host names that the cluster's gates have tried to resolve.
func (c *Cluster) NamesLookedUp() []string {
	c.dns.mu.Lock()
	defer c.dns.mu.Unlock()
	return slices.Clone(c.dns.asked)
}
