package offline

import (
	"bufio"
	"strconv"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/tools/dfs"
)

const minuteLayout = "2006-01-02 15:04"

// delimited prints a table of all files and folders.
type delimited struct {
	delimiter                    string
	storagePolicy, erasureCoding bool
}

func (d delimited) print(out *bufio.Writer, view *namespace.View) error {
	columns := strings.Fields(`Path Replication ModificationTime AccessTime PreferredBlockSize BlocksCount FileSize NSQUOTA DSQUOTA
		Permission UserName GroupName`)
	if d.storagePolicy {
		columns = append(columns, "StoragePolicyId")
	}
	if d.erasureCoding {
		columns = append(columns, "ErasureCodingPolicy")
	}
	_, _ = out.WriteString(strings.Join(columns, d.delimiter) + "\n")
	var row []byte
	var modified, accessed minutes
	number := func(n int64) { row = strconv.AppendInt(append(row, d.delimiter...), n, 10) }
	text := func(s string) { row = append(append(row, d.delimiter...), s...) }
	return view.Walk(reader, "/", func(path string, s *namespace.Status) error {
		var details namespace.Details
		if s.Folder || d.storagePolicy {
			details = view.Inspect(s.ID)
		}
		if s.Folder {
			s.Accessed = 0
		} else {
			details.Quota.Names, details.Quota.Space = 0, 0
		}
		row = append(row[:0], d.escape(path)...)
		number(int64(s.Replication))
		text(modified.spell(s.Modified))
		text(accessed.spell(s.Accessed))
		number(s.BlockSize)
		number(int64(s.Blocks))
		number(s.Length)
		number(details.Quota.Names)
		number(details.Quota.Space)
		text(permissions(s))
		text(d.escape(s.Owner))
		text(d.escape(s.Group))
		if d.storagePolicy {
			number(int64(details.Policy))
		}
		if d.erasureCoding {
			text("-")
		}
		row = append(row, '\n')
		_, err := out.Write(row)
		return err
	})
}

var escaper = strings.NewReplacer(`"`, `""`, "\r", "%x0D", "\n", "%x0A")

// escape quotes as Apache does, and also a field that holds the delimiter, which would otherwise shift the columns.
func (d delimited) escape(field string) string {
	if !strings.ContainsAny(field, ",\"\r\n") && (d.delimiter == "" || !strings.Contains(field, d.delimiter)) {
		return field
	}
	return `"` + escaper.Replace(field) + `"`
}

// permissions spells a mode as in "drwxr-xr-x+".
func permissions(s *namespace.Status) string {
	kind, acl := "-", ""
	if s.Folder {
		kind = "d"
	}
	if s.HasACL {
		acl = "+"
	}
	return kind + dfs.ModeText(uint16(s.Mode)) + acl
}

// minutes spells times in the local zone. It remembers the last, as neighbouring files are mostly of one minute.
type minutes struct {
	minute time.Time
	text   string
}

func (m *minutes) spell(millis int64) string {
	if minute := time.UnixMilli(millis).Truncate(time.Minute); m.text == "" || !minute.Equal(m.minute) {
		m.minute, m.text = minute, minute.Format(minuteLayout)
	}
	return m.text
}
