// Package token makes and checks block access tokens: a NameNode's word to the DataNodes that whoever holds one may do
// one thing with one block, for a time. Clients only pass them on, so all of a token is in the password of Hadoop's
// message, which they never print:
//
//	version (1) | access (1) | expiry, in seconds since 1970 (4) | tag (16)
//
// The tag is the first six bytes and the block's id, enciphered as one AES block. For input of one fixed length that is
// a MAC, and it needs no state, lock or pool. Its key derives from the secret, the file system and the day of expiry,
// so daemons exchange and store no keys.
package token

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// DefaultLifetime is Apache's.
	DefaultLifetime = 10 * time.Hour

	version       = 1
	headLen       = 6
	secondsPerDay = 24 * 60 * 60
)

// Access is what a token allows.
type Access uint8

// The kinds of access. None includes another.
const (
	None  Access = iota
	Read         // The bytes and their checksums.
	Write        // In any stage of a pipeline, or as the target of a copy.
	Copy         // Having a DataNode send its replica to another.
)

// A Grant is what a token says of its block.
type Grant struct {
	Access Access
	Expiry time.Time
}

// Keys serve any number of goroutines.
type Keys struct {
	secret []byte
	recent [4]atomic.Pointer[dayKey] // By day, in a ring.
}

type dayKey struct {
	fileSystem event.Identity
	day        uint32
	cipher     cipher.Block
}

// NewKeys takes the cluster's secret.
func NewKeys(secret []byte) (*Keys, error) {
	if len(secret) == 0 {
		return nil, errors.New("block access tokens need the cluster's secret")
	}
	return &Keys{secret: secret}, nil
}

var (
	blank = new("")
	// absent is what Hadoop sends in place of a token.
	absent = message([]byte{})
)

func message(password []byte) *wire.Token {
	return wire.Token_builder{Identifier: []byte{}, Password: password, Kind: blank, Service: blank}.Build()
}

// Issue makes a token. That of the zero Grant is empty, and shared.
func (k *Keys) Issue(fileSystem event.Identity, block edit.BlockID, grant Grant) *wire.Token {
	if grant.Access == None {
		return absent
	}
	password := make([]byte, headLen+aes.BlockSize)
	password[0], password[1] = version, byte(grant.Access)
	binary.BigEndian.PutUint32(password[2:], uint32(min(max(0, grant.Expiry.Unix()), math.MaxUint32)))
	k.sign(password[headLen:], password[:headLen], fileSystem, block)
	return message(password)
}

// Check says why a token does not allow an access.
func (k *Keys) Check(token *wire.Token, fileSystem event.Identity, block edit.BlockID, access Access, now time.Time) error {
	password := token.GetPassword()
	if len(password) == 0 {
		return fmt.Errorf("the request for blk_%d has no block access token", block)
	}
	if len(password) != headLen+aes.BlockSize || password[0] != version {
		return fmt.Errorf("the block access token for blk_%d is not of a form that this version makes", block)
	}
	head, tag := password[:headLen], make([]byte, aes.BlockSize)
	k.sign(tag, head, fileSystem, block)
	switch expiry := time.Unix(int64(expiryOf(head)), 0); {
	case subtle.ConstantTimeCompare(tag, password[headLen:]) != 1:
		return fmt.Errorf("the block access token was not issued for blk_%d with this DataNode's secret", block)
	case Access(head[1]) != access:
		return fmt.Errorf("the block access token for blk_%d was issued for another operation", block)
	case now.After(expiry):
		return fmt.Errorf("the block access token for blk_%d expired at %s, and this DataNode's clock says %s",
			block, expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return nil
}

func expiryOf(head []byte) uint32 { return binary.BigEndian.Uint32(head[2:]) }

// sign fills tag, which is zero.
func (k *Keys) sign(tag, head []byte, fileSystem event.Identity, block edit.BlockID) {
	binary.BigEndian.PutUint64(tag[copy(tag, head):], uint64(block))
	k.keyFor(fileSystem, expiryOf(head)/secondsPerDay).Encrypt(tag, tag)
}

func (k *Keys) keyFor(fileSystem event.Identity, day uint32) cipher.Block {
	slot := &k.recent[day%uint32(len(k.recent))]
	if key := slot.Load(); key != nil && key.day == day && key.fileSystem == fileSystem {
		return key.cipher
	}
	mac := hmac.New(sha256.New, k.secret)
	mac.Write(fmt.Appendf(nil, "tuskfs block token %q %q %d", fileSystem.Cluster, fileSystem.Pool, day))
	block, _ := aes.NewCipher(mac.Sum(nil)) // Only a key's length could fail it.
	slot.Store(&dayKey{fileSystem: fileSystem, day: day, cipher: block})
	return block
}
