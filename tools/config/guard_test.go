package config

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/journal/port"
)

func TestTrustedNetworks(t *testing.T) {
	guard, err := New(map[string]string{keyTrusted: " 10.1.0.0/16,\r\n\t10.2.0.7, fd00::/8 ,::ffff:10.3.0.1,"}).Guard()
	if got := fmt.Sprint(guard.Trusted); err != nil || got != "[10.1.0.0/16 10.2.0.7/32 fd00::/8 10.3.0.1/32]" || guard.SharedSecret {
		t.Errorf("got %+v, %v", guard, err)
	}
	for _, wrong := range []string{"*", "10.1.*", "office.example", "10.0.0.0/33", "10.0.0.0/8 10.1.0.0/16", "10.0.0.0/255.0.0.0", "::ffff:10.0.0.0/104"} {
		_, err := New(map[string]string{keyTrusted: wrong}).Guard()
		wantComplaint(t, err, keyTrusted, wrong)
	}
}

func TestThePolicyChoosesThePorts(t *testing.T) {
	for policy, want := range map[string]port.Web{
		"HTTP_ONLY": {HTTP: "nn:9870"}, "HTTPS_ONLY": {HTTPS: "nn:9871"}, "HTTP_AND_HTTPS": {HTTP: "nn:9870", HTTPS: "nn:9871"},
	} {
		o, err := New(map[string]string{keyHTTPPolicy: policy, keyDefaultFS: "hdfs://nn"}).NameNode()
		if err != nil || o.Web != want || (o.Storage.Client.TLS != nil) != (o.Storage.Self == want.HTTPS) || !slices.Contains(o.Guard.Names, "nn") {
			t.Errorf("%s: serves %+v, and is called at %s as %q: %v", policy, o.Web, o.Storage.Self, o.Guard.Names, err)
		}
	}
}
