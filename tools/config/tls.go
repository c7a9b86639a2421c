package config

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	keyCertificate = "tuskfs.tls.certificate.file"
	keyPrivateKey  = "tuskfs.tls.key.file"
	keyAuthorities = "tuskfs.tls.ca.file"

	// maxTextBytes bounds a secret or PEM file, which may be a device by mistake.
	maxTextBytes = 4 << 20
)

// serverTLS returns the daemon's certificate, or nil if none is set.
func (r *reader) serverTLS() *tls.Config {
	chain, key := r.pemFile(keyCertificate), r.pemFile(keyPrivateKey)
	if chain == nil || key == nil {
		return nil
	}
	if bytes.Contains(key, []byte("ENCRYPTED")) {
		r.reject(keyPrivateKey, "the key has a passphrase: `openssl pkey -in FILE -out NEWFILE` removes it")
		return nil
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		r.reject(keyCertificate, "with %s: %v", keyPrivateKey, err)
		return nil
	}
	if end := certificate.Leaf.NotAfter; time.Now().After(end) {
		r.reject(keyCertificate, "the certificate expired on %s", end.Format(time.DateOnly))
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
}

// clientTLS trusts the authorities that the settings name, or else the system's.
func (r *reader) clientTLS() *tls.Config {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities := r.pemFile(keyAuthorities); authorities != nil {
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(authorities) {
			r.reject(keyAuthorities, "the file holds no certificate")
		}
	}
	return secure
}

// busTLS returns how to check the bus's certificates, or nil if the bus runs without TLS.
func (r *reader) busTLS() *tls.Config {
	if !r.boolean("tuskfs.bus.tls.enabled", false) {
		return nil
	}
	return r.clientTLS()
}

// pemFile returns nil if the setting is absent or wrong.
func (r *reader) pemFile(key string) []byte {
	return parsed(r, key, nil, func(setting string) ([]byte, error) {
		path, err := localPath(setting)
		if err != nil {
			return nil, err
		}
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		if !bytes.Contains(text, []byte("-----BEGIN ")) {
			return nil, errors.New("the file is not PEM text; `openssl` converts DER and PKCS #12 files")
		}
		return text, nil
	})
}

// readText reads a file that a person may have saved on Windows, with a byte order mark or as UTF-16.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("%s holds over %d bytes", path, maxTextBytes)
	}
	return text, err
}
