package images

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// distantWorld has a token registry that takes 50 ms over each request, and a bundle with that many images.
func distantWorld(b *testing.B, images int) *world {
	w := newWorld(b)
	w.addNode("node", "amd64")
	w.relate(home, images-1)
	w.publish()
	auth := tokenAuth("https://"+home+"/token", "")
	w.registry(home).SetFault(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(50 * time.Millisecond)
		auth(rw, r, next)
	})
	return w
}

func BenchmarkInspect(b *testing.B) {
	for _, images := range []int{2, 95} {
		b.Run(fmt.Sprint("first/", images), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				w := distantWorld(b, images)
				b.StartTimer()
				require.Equal(b, 1+images, strings.Count(fmt.Sprint(statuses(w.inspectSince(b.Context(), time.Time{}))), "pullable"))
				b.ReportMetric(float64(w.requests(home, "")), "requests")
			}
		})
		b.Run(fmt.Sprint("repeat/", images), func(b *testing.B) {
			w := distantWorld(b, images)
			w.inspect()
			for b.Loop() {
				w.inspectSince(b.Context(), time.Time{})
			}
		})
		b.Run(fmt.Sprint("other namespace/", images), func(b *testing.B) {
			w := distantWorld(b, images)
			w.inspect()
			for i := 0; b.Loop(); i++ {
				w.sub.Namespace = fmt.Sprint("team-", i)
				w.inspectSince(b.Context(), time.Time{})
			}
		})
	}
}
