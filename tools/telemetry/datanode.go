package telemetry

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/transfer/datanode"
)

// WatchDataNode adds the pages to its site.
func (t *Telemetry) WatchDataNode(node *datanode.DataNode) {
	take := shared(node.Stats)
	watch(t, node.Site(), take, dataNodeFigures, func(p points) []bean { return dataNodeBeans(node.Address(), p) })
	mountChecks(node.Site(), judging(take, func(s *datanode.Stats) (err error) {
		for _, volume := range s.Volumes {
			if volume.Failed {
				err = errors.Join(err, fmt.Errorf("the volume %s has failed", volume.Path))
			}
		}
		return err
	}), judging(take, func(s *datanode.Stats) error {
		if !s.Admitted {
			return errors.New("no active NameNode has admitted it yet")
		}
		return nil
	}))
}

const dn = "tuskfs.datanode."

func dataNodeFigures() []figure[datanode.Stats] {
	type (
		S      = datanode.Stats
		Volume = event.Volume
	)
	volumes := func(s *S) iter.Seq2[string, Volume] { return named(s.Volumes, func(v Volume) string { return v.Path }) }
	return slices.Concat([]figure[S]{
		gauge(dn+"transfers", plain, "Reads and writes in progress.", func(s *S) int { return s.Transfers }),
		gauge(dn+"max_transfers", plain, "The limit on those.", func(s *S) int { return s.MaxTransfers }),
		gauge(dn+"replicas", plain, "Replicas.", func(s *S) int { return s.Replicas }),
		gauge(dn+"slow_peers", plain, "DataNodes that it finds slow as the next hop.", func(s *S) int { return len(s.SlowPeers) }),
		counter(dn+"pipeline_recoveries", plain, "Pipeline recoveries that it took part in.", func(s *S) uint64 { return s.PipelineRecoveries }),
		counter(dn+"written", bytes, "Block data received.", func(s *S) uint64 { return s.BytesWritten }),
		counter(dn+"read", bytes, "Block data sent.", func(s *S) uint64 { return s.BytesRead }),
		counter(dn+"blocks.written", plain, "Blocks received to their end.", func(s *S) uint64 { return s.BlocksWritten }),
		counter(dn+"blocks.read", plain, "Ranges of blocks sent to their end.", func(s *S) uint64 { return s.BlocksRead }),
	},
		timer(dn+"write", "Writes to its disks", func(s *S) *meter.Latency { return &s.Writes }),
		timer(dn+"sync", "Syncs of its disks", func(s *S) *meter.Latency { return &s.Syncs }),
		each("volume", volumes,
			gauge(dn+"volume.capacity", bytes, "The volume's space.", func(v *Volume) int64 { return v.Capacity }),
			gauge(dn+"volume.used", bytes, "The space that replicas take.", func(v *Volume) int64 { return v.Used }),
			gauge(dn+"volume.remaining", bytes, "The space left for replicas.", func(v *Volume) int64 { return v.Remaining }),
			flag(dn+"volume.failed", "1 once the volume is given up.", func(v *Volume) bool { return v.Failed }),
			flag(dn+"volume.slow", "1 if the volume is much slower than the others.", func(v *Volume) bool { return v.Slow })),
	)
}

func dataNodeBeans(address event.Address, p points) []bean {
	transfers := p.whole(dn + "transfers")
	return []bean{
		hadoopBean("DataNode", "DataNodeInfo", bean{
			"XceiverCount": transfers, "ActiveTransferThreadCount": transfers, "DatanodeHostname": address.Hostname,
			"SlowDisks": asText(p.labels(dn+"volume.slow", "volume", 1)),
		}),
		hadoopBean("DataNode", fmt.Sprintf("DataNodeActivity-%s-%d", strings.ReplaceAll(address.Hostname, ":", "-"), address.TransferPort), bean{
			"BytesWritten": p.whole(dn + "written"), "BytesRead": p.whole(dn + "read"),
			"BlocksWritten": p.whole(dn + "blocks.written"), "BlocksRead": p.whole(dn + "blocks.read"),
			"FlushNanosNumOps": p.whole(dn + "writes"), "FlushNanosAvgTime": p.mean(dn+"write") * 1e9,
			"FsyncCount": p.whole(dn + "syncs"), "FsyncNanosNumOps": p.whole(dn + "syncs"), "FsyncNanosAvgTime": p.mean(dn+"sync") * 1e9,
			"DataNodeActiveXceiversCount": transfers, "VolumeFailures": p.whole(dn + "volume.failed"),
		}),
		hadoopBean("DataNode", "FSDatasetState", bean{
			"Capacity": p.whole(dn + "volume.capacity"), "DfsUsed": p.whole(dn + "volume.used"), "Remaining": p.whole(dn + "volume.remaining"),
			"NumFailedVolumes": p.whole(dn + "volume.failed"),
		}),
	}
}
