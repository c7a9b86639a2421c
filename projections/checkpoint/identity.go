package checkpoint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/namespace/image"
)

// layout is the version of a name folder's format.
const layout = "1"

var validClusterID = regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`)

// Identity ties together the folders, the images and the log of one file system.
type Identity struct {
	ClusterID string
	PoolID    string
	// NamespaceID names one history of the cluster. A restore or a recovery draws a new one, so that images and edits of
	// the abandoned history, whose txids will be used again, are never mixed in.
	NamespaceID uint32
	Created     int64 // Milliseconds since 1970.
}

func newIdentity(clusterID string, now time.Time) (Identity, error) {
	if clusterID == "" {
		clusterID = "CID-" + uuid.NewString()
	}
	if !validClusterID.MatchString(clusterID) {
		return Identity{}, fmt.Errorf("cluster id %q: want at most 128 letters, digits, dots, dashes and underscores", clusterID)
	}
	id := Identity{ClusterID: clusterID, Created: now.UnixMilli()}
	id.PoolID = fmt.Sprintf("BP-%d-tuskfs-%d", rand.Int32(), id.Created)
	return id.nextHistory(), nil
}

func (id Identity) nextHistory() Identity {
	id.NamespaceID = 1 + rand.Uint32N(math.MaxInt32)
	return id
}

// String is also how the log records the identity.
func (id Identity) String() string {
	return fmt.Sprintf("cluster %s, namespace %d", id.ClusterID, id.NamespaceID)
}

func identityOf(h image.Header) Identity {
	return Identity{ClusterID: h.ClusterID, PoolID: h.PoolID, NamespaceID: h.NamespaceID, Created: h.Created}
}

func (id Identity) header(compression image.Compression) image.Header {
	return image.Header{ClusterID: id.ClusterID, PoolID: id.PoolID, NamespaceID: id.NamespaceID, Created: id.Created, Compression: compression}
}

// version gives the text of the VERSION file.
func (id Identity) version() []byte {
	return fmt.Appendf(nil, "storageType=NAME_NODE\ntuskfsLayout=%s\nclusterID=%s\nblockpoolID=%s\nnamespaceID=%d\ncTime=%d\n",
		layout, id.ClusterID, id.PoolID, id.NamespaceID, id.Created)
}

func parseVersion(text []byte) (Identity, error) {
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = value
	}
	switch found := fields["tuskfsLayout"]; {
	case found == "" && fields["layoutVersion"] != "":
		return Identity{}, fmt.Errorf("it was written by Apache HDFS (layoutVersion %.20s), whose format TuskFS does not read", fields["layoutVersion"])
	case fields["storageType"] != "NAME_NODE":
		return Identity{}, fmt.Errorf("it is damaged, or not a NameNode's: storageType is %.40q", fields["storageType"])
	case found != layout:
		return Identity{}, fmt.Errorf("it has layout %.20q, and this TuskFS reads layout %s", found, layout)
	}
	namespaceID, namespaceErr := strconv.ParseUint(fields["namespaceID"], 10, 32)
	created, createdErr := strconv.ParseInt(fields["cTime"], 10, 64)
	id := Identity{ClusterID: fields["clusterID"], PoolID: fields["blockpoolID"], NamespaceID: uint32(namespaceID), Created: created}
	if namespaceErr != nil || createdErr != nil || id.ClusterID == "" || id.PoolID == "" {
		return Identity{}, fmt.Errorf("it is damaged: want clusterID, blockpoolID, namespaceID and cTime, found %.200q", text)
	}
	return id, nil
}
