# Alert rules for Prometheus. They expect every TuskFS daemon in a job whose name starts with "tuskfs", one job for each cluster.
groups:
  - name: tuskfs
    rules:
      - alert: DaemonDown
        expr: up{job=~"tuskfs.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer. Read its log, and start it."}
      - alert: DaemonStalled
        expr: tuskfs_stalled == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} answers, but cannot give its figures. Look for a hung disk."}
      - alert: NoActiveNameNode
        expr: max by (job) (up{job=~"tuskfs.*"}) unless max by (job) (tuskfs_namenode_role{role="active"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No NameNode is active. One must run, and reach a majority of the JournalNodes."}
      - alert: SafeMode
        expr: tuskfs_namenode_safe_mode == 1
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is in safe mode. Its /readyz says why."}
      - alert: MissingBlocks
        expr: tuskfs_namenode_blocks_missing > 0 and on (job, instance) tuskfs_namenode_role{role="active"} == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} blocks have no good replica. Bring dead DataNodes back; tuskfs fsck / names the files."}
      - alert: UnderReplicatedBlocks
        expr: tuskfs_namenode_blocks_under_replicated > 0 and on (job, instance) tuskfs_namenode_role{role="active"} == 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} blocks lack replicas. Repair needs enough DataNodes with free space."}
      - alert: StaleCheckpoint
        expr: >
          time() - tuskfs_namenode_checkpoint_time_seconds > 3 * tuskfs_namenode_checkpoint_period_seconds
          and tuskfs_namenode_edits_since_checkpoint > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has no recent image, so its next start is slow. Its log says why."}
      - alert: NameNodeLags
        # One that is cut off from the journal does not know its lag, so it is compared with the others.
        expr: >
          tuskfs_namenode_lag > 10000 or (
          max by (job) (tuskfs_namenode_txid) - on (job) group_right tuskfs_namenode_txid > 0 and changes(tuskfs_namenode_txid[2m]) == 0)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is {{ $value }} edits behind. Check its load and its way to the JournalNodes."}
      - alert: JournalMemberOut
        expr: max by (job, member) (tuskfs_namenode_journal_member_voting) == 0 or tuskfs_journal_voting == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ or $labels.member $labels.instance }} does not vote. Bring it back before another member fails."}
      - alert: JournalMemberLags
        expr: min by (job, member) (tuskfs_namenode_journal_member_lag) > 10000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.member }} lacks {{ $value }} edits. Check its disk and its network."}
      - alert: SlowJournalSyncs
        expr: tuskfs_journal_sync_latency_seconds{window="300s", percentile="99"} > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} takes {{ $value }} s to sync. Give the journal a disk of its own."}
      - alert: EpochClimbs
        expr: max by (job, log) (tuskfs_journal_recent_epochs) > 5
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.log }} had {{ $value }} elections in an hour. Look for NameNodes that pause or lose the network."}
      - alert: FileLongOpen
        expr: time() - max by (job) (tuskfs_namenode_oldest_open_time_seconds > 0) > 86400
        labels: {severity: info}
        annotations: {summary: "A file has been open for over a day. tuskfs dfsadmin -listOpenFiles names its writer."}
      - alert: DeadDataNode
        expr: max by (job) (tuskfs_namenode_datanodes_lost) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} DataNodes are dead. tuskfs dfsadmin -report -dead lists them."}
      - alert: SlowDataNode
        expr: max by (job, datanode) (tuskfs_namenode_datanode_slow) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.datanode }} slows every pipeline that it is in. Check its disks and its network."}
      - alert: TransfersNearLimit
        expr: tuskfs_datanode_transfers > 0.8 * tuskfs_datanode_max_transfers
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} will soon refuse transfers. Raise dfs.datanode.max.transfer.threads."}
      - alert: StorageFailed
        expr: tuskfs_datanode_volume_failed == 1 or tuskfs_namenode_failed_folders > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has given up a disk. Its /healthz names it."}
      - alert: SpaceLow
        expr: max by (job) (tuskfs_namenode_remaining_bytes / tuskfs_namenode_capacity_bytes) < 0.05
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Under 5% of the DataNodes' space is free. Add some, or purge snapshots and held deletes."}
      - alert: DescriptorsNearLimit
        expr: process_open_fds{job=~"tuskfs.*"} > 0.8 * process_max_fds
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is running out of file descriptors. Raise LimitNOFILE."}
      - alert: FeedHeldUp
        expr: tuskfs_feed_held_up == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot publish changes. Its /readyz says why."}
