package ociregistry

import (
	"bytes"
	"net/http"
	"strings"
	"time"
)

// Fault answers a request. It calls next to let the real registry answer.
type Fault func(w http.ResponseWriter, request *http.Request, next http.Handler)

// Hang holds every request until release is closed, and then serves it. A nil release holds it for ever.
func Hang(release <-chan struct{}) Fault {
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		select {
		case <-release:
			next.ServeHTTP(w, request)
		case <-request.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}
}

// Status answers every request with a status code and a body.
func Status(code int, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, body, code) }
}

// Endless answers every GET with a body that never ends, pausing after each chunk of the given size.
func Endless(chunk int, pause time.Duration) Fault {
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if request.Method != http.MethodGet {
			next.ServeHTTP(w, request)
			return
		}
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		spaces := bytes.Repeat([]byte{' '}, chunk)
		for {
			if _, err := w.Write(spaces); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			select {
			case <-time.After(pause):
			case <-request.Context().Done():
				return
			}
		}
	}
}

// BasicAuth demands a user and a password.
func BasicAuth(user, password string) Fault {
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if u, p, _ := request.BasicAuth(); u != user || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	}
}

// Only limits a fault to the requests whose path contains part.
func Only(part string, fault Fault) Fault {
	return func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if !strings.Contains(request.URL.Path, part) {
			next.ServeHTTP(w, request)
			return
		}
		fault(w, request, next)
	}
}
