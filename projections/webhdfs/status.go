package webhdfs

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	permissionBits    = 0o1777
	hasACLFlag        = 1
	snapshottableFlag = 8
	// listingBuffer spares a long listing the writes of 4 KiB that net/http would make.
	listingBuffer = 64 << 10
)

// fileStatus is a struct, as listings hold many.
type fileStatus struct {
	AccessTime       uint64 `json:"accessTime"`
	ACLBit           bool   `json:"aclBit,omitempty"`
	BlockSize        uint64 `json:"blockSize"`
	ChildrenNum      int32  `json:"childrenNum"`
	FileID           uint64 `json:"fileId"`
	Group            string `json:"group"`
	Length           uint64 `json:"length"`
	ModificationTime uint64 `json:"modificationTime"`
	Owner            string `json:"owner"`
	PathSuffix       string `json:"pathSuffix"`
	Permission       string `json:"permission"`
	Replication      uint32 `json:"replication"`
	SnapshotEnabled  bool   `json:"snapshotEnabled,omitempty"`
	StoragePolicy    uint32 `json:"storagePolicy"`
	Type             string `json:"type"`
}

func describe(s *wire.HdfsFileStatus) fileStatus {
	kind := "FILE"
	if s.GetFileType() == wire.FileType_IS_DIR {
		kind = "DIRECTORY"
	}
	return fileStatus{
		AccessTime: s.GetAccessTime(), ACLBit: s.GetFlags()&hasACLFlag != 0, BlockSize: s.GetBlocksize(), ChildrenNum: s.GetChildrenNum(),
		FileID: s.GetFileId(), Group: s.GetGroup(), Length: s.GetLength(), ModificationTime: s.GetModificationTime(), Owner: s.GetOwner(),
		PathSuffix: string(s.GetPath()), Permission: octal(s.GetPermission().GetPerm()), Replication: s.GetBlockReplication(),
		StoragePolicy: s.GetStoragePolicy(), Type: kind, SnapshotEnabled: s.GetFlags()&snapshottableFlag != 0,
	}
}

func octal(permission uint32) string { return strconv.FormatUint(uint64(permission&permissionBits), 8) }

func (c *call) stat() (*wire.HdfsFileStatus, error) {
	var response wire.GetFileInfoResponse
	err := c.invoke("getFileInfo", wire.GetFileInfoRequest_builder{Src: &c.Path}.Build(), &response)
	if err == nil && !response.HasFs() {
		err = c.notFound()
	}
	return response.GetFs(), err
}

func (c *call) notFound() error {
	return ipc.Errorf(wire.FileNotFoundException, "File does not exist: %s", c.Path)
}

func getFileStatus(c *call) error {
	status, err := c.stat()
	return c.reply("FileStatus", describe(status), err)
}

func (c *call) list(after string) (entries []fileStatus, remaining uint32, err error) {
	var response wire.GetListingResponse
	err = c.invoke("getListing", wire.GetListingRequest_builder{Src: &c.Path, StartAfter: []byte(after), NeedLocation: new(false)}.Build(), &response)
	if err == nil && !response.HasDirList() {
		err = ipc.Errorf(wire.FileNotFoundException, "File %s does not exist.", c.Path)
	}
	return each(response.GetDirList().GetPartialListing(), describe), response.GetDirList().GetRemainingEntries(), err
}

func listStatusBatch(c *call) error {
	entries, remaining, err := c.list(c.Text("startafter"))
	listing := rest.Object{"partialListing": rest.Object{"FileStatuses": rest.Object{"FileStatus": entries}}, "remainingEntries": remaining}
	return c.reply("DirectoryListing", listing, err)
}

// listStatus streams a page at a time, so that a folder of any size takes little memory.
func listStatus(c *call) error {
	entries, remaining, err := c.list("")
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(c.w, listingBuffer)
	_, err = io.WriteString(out, `{"FileStatuses":{"FileStatus":[`)
	for encoder, comma := json.NewEncoder(out), ""; err == nil && len(entries) > 0; {
		if _, err = io.WriteString(out, comma); err == nil {
			err, comma = encoder.Encode(&entries[0]), ","
		}
		if err == nil && len(entries) == 1 && remaining > 0 {
			entries, remaining, err = c.list(entries[0].PathSuffix)
		} else {
			entries = entries[1:]
		}
	}
	if err != nil {
		panic(http.ErrAbortHandler) // Only a broken connection can still tell the caller.
	}
	_, _ = io.WriteString(out, "]}}\n")
	_ = out.Flush() // It fails only if the caller has left.
	return nil
}

// quotas is what a content summary and a quota usage share.
type quotas interface {
	GetQuota() uint64
	GetSpaceQuota() uint64
	GetSpaceConsumed() uint64
	GetTypeQuotaInfos() *wire.StorageTypeQuotaInfos
}

func withQuotas(object rest.Object, q quotas) rest.Object {
	byType := rest.Object{}
	for _, info := range q.GetTypeQuotaInfos().GetTypeQuotaInfo() {
		if quota := int64(info.GetQuota()); quota >= 0 {
			byType[info.GetType().String()] = rest.Object{"quota": quota, "consumed": info.GetConsumed()}
		}
	}
	object["quota"], object["spaceQuota"] = int64(q.GetQuota()), int64(q.GetSpaceQuota())
	object["spaceConsumed"], object["typeQuota"] = q.GetSpaceConsumed(), byType
	return object
}

func getContentSummary(c *call) error {
	var response wire.GetContentSummaryResponse
	err := c.invoke("getContentSummary", wire.GetContentSummaryRequest_builder{Path: &c.Path}.Build(), &response)
	s := response.GetSummary()
	return c.reply("ContentSummary", withQuotas(rest.Object{
		"length": s.GetLength(), "fileCount": s.GetFileCount(), "directoryCount": s.GetDirectoryCount(), "ecPolicy": s.GetErasureCodingPolicy(),
		"snapshotLength": s.GetSnapshotLength(), "snapshotFileCount": s.GetSnapshotFileCount(),
		"snapshotDirectoryCount": s.GetSnapshotDirectoryCount(), "snapshotSpaceConsumed": s.GetSnapshotSpaceConsumed(),
	}, s), err)
}

func getQuotaUsage(c *call) error {
	var response wire.GetQuotaUsageResponse
	err := c.invoke("getQuotaUsage", wire.GetQuotaUsageRequest_builder{Path: &c.Path}.Build(), &response)
	usage := response.GetUsage()
	return c.reply("QuotaUsage", withQuotas(rest.Object{"fileAndDirectoryCount": usage.GetFileAndDirectoryCount()}, usage), err)
}
