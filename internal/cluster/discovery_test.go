package cluster

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/subgate/subgate/internal/memo"
)

func TestDiscoveryThatTrailsAChangeIsNotKeptLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fake.FakeDiscovery{Fake: &clienttesting.Fake{Resources: []*metav1.APIResourceList{
			{GroupVersion: "example.test/v1", APIResources: []metav1.APIResource{{Name: "widgets", Kind: "Widget"}}},
		}}}
		work := memo.NewGroup(logr.Discard())
		defer work.Close()
		d := NewDiscovery(server, work)
		served := func() []string {
			apis, err := d.APIs(t.Context(), time.Time{})
			require.NoError(t, err)
			return apis.Versions[schema.GroupKind{Group: "example.test", Kind: "Widget"}]
		}

		const lag = 100 * time.Millisecond
		d.expire()
		time.Sleep(lag)
		require.Equal(t, []string{"v1"}, served(), "the server has not caught up")
		server.Resources = nil
		time.Sleep(lag)
		assert.Empty(t, served())

		time.Sleep(time.Hour)
		served()
		server.ClearActions()
		time.Sleep(59 * time.Second)
		served()
		assert.Empty(t, server.Actions(), "in quiet times an answer is kept")
	})
}
