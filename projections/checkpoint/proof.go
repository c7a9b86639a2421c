package checkpoint

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
)

// Whoever asks a NameNode for its status or an image sends a random challenge, and believes only an answer that
// proves the secret. Otherwise a program on an absent NameNode's port could plant an image, or have the log purged.
const (
	challengeHeader = "X-Tuskfs-Challenge"
	proofHeader     = "X-Tuskfs-Proof"
)

// proof signs what the answer to r holds: an image's digest, or the body itself.
func proof(secret []byte, r *http.Request, content string) string {
	mac := hmac.New(sha256.New, secret)
	fmt.Fprintf(mac, "tuskfs checkpoint answer %q %q %s", r.Header.Get(challengeHeader), r.URL.RawQuery, content)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func (n NameNodes) checkProof(response *http.Response, content string) error {
	if n.Secret == nil || hmac.Equal([]byte(response.Header.Get(proofHeader)), []byte(proof(n.Secret, response.Request, content))) {
		return nil
	}
	return fmt.Errorf("%s is no NameNode of this cluster, or has another secret file", response.Request.URL.Host)
}
