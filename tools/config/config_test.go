package config

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func siteFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func site(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + `</configuration>`
}

func property(key, value string) string {
	return "<property><name>" + key + "</name><value>" + value + "</value></property>"
}

func wantComplaint(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestLaterSourcesWinUnlessAPropertyIsFinal(t *testing.T) {
	dir := siteFolder(t, map[string]string{
		coreSite: site(property("a", "core") + property("b", "core") + property("blank", "core") + property("dfs.block.size", "1m") +
			`<property><name> fixed </name><value>core</value><final>true</final><description>x <b>y</b></description></property>
			<property name="forced" value="core" final="true"/>`),
		hdfsSite: site(property("a", "hdfs") + property("fixed", "hdfs") + property("blank", "") +
			`<xi:include href="part.xml"/><xi:include href="absent.xml"><xi:fallback>` + property("d", "fallback") + `</xi:fallback></xi:include>`),
		"part.xml":  site(property("c", "included")),
		"extra.xml": site(property("b", "extra")),
	})
	t.Setenv("HADOOP_CONF_DIR", dir)
	got, err := Load(Sources{Files: []string{filepath.Join(dir, "extra.xml")}, FS: "hdfs://h:1", Overrides: map[string]string{"forced": "flag"}})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"a": "hdfs", "b": "extra", "c": "included", "d": "fallback", "blank": "core", "fixed": "core", "forced": "flag",
		"dfs.blocksize": "1m", "fs.defaultFS": "hdfs://h:1",
	}
	if diff := cmp.Diff(want, got.values); diff != "" {
		t.Error(diff)
	}
}

func TestSiteFilesInOtherEncodings(t *testing.T) {
	body := site(property("k", "größe"))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + body)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"byte order mark": "\ufeff<?xml version=\"1.0\"?>\r\n<?xml-stylesheet href=\"configuration.xsl\"?>\r\n" + body + "\r\n<!-- end -->",
		"UTF-16":          wide,
		"Latin-1":         `<?xml version="1.0" encoding="ISO-8859-1"?>` + site(property("k", "gr\xf6\xdfe")),
	} {
		c, err := Load(Sources{Dir: siteFolder(t, map[string]string{coreSite: text})})
		if err != nil || c.values["k"] != "größe" {
			t.Errorf("%s: got %v, %v", name, c, err)
		}
	}
}

func TestBadSiteFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                         "no <configuration>",
		"<configuration>\n<property>":              "line 2",
		site("") + property("a", "b"):              "<property> follows the end",
		site("<propery/>"):                         "found <propery>",
		site(property("", "x")):                    "has no name",
		site(`<xi:include href="absent.xml"/>`):    "absent.xml",
		site(`<xi:include href="http://h/x"/>`):    "want a local path",
		site(`<xi:include href="core-site.xml"/>`): "include itself",
	} {
		_, err := Load(Sources{Dir: siteFolder(t, map[string]string{coreSite: text})})
		wantComplaint(t, err, coreSite, want)
	}
	_, err := Load(Sources{Dir: filepath.Join(t.TempDir(), "absent")})
	wantComplaint(t, err, "configuration folder", "absent")
}

func TestVariables(t *testing.T) {
	t.Setenv("TUSK_SET", "env")
	t.Setenv("TUSK_EMPTY", "")
	c := New(map[string]string{"which": "b", "path.b": "/${which}", "loop": "${loop}"})
	for text, want := range map[string]string{
		"${path.${which}}/x": "/b/x", "$a ${ } $": "$a ${ } $", "${env.TUSK_SET}": "env", "${env.TUSK_SET:-x}": "env",
		"${env.TUSK_EMPTY:-x}": "x", "${env.TUSK_EMPTY-x}": "", "${env.TUSK_UNSET-a-b}": "a-b",
	} {
		if got, err := c.expand(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{"${loop}": "itself", "${typo}": "${typo} is not defined", "${env.TUSK_UNSET}": "TUSK_UNSET"} {
		_, _, err := c.With(map[string]string{"k": text}).Get("k")
		wantComplaint(t, err, "setting k", want)
	}
}

func TestTypedValues(t *testing.T) {
	readers := map[string]func(*reader) any{
		"size":     func(r *reader) any { return r.size("k", 7, 0) },
		"integer":  func(r *reader) any { return r.integer("k", 7, 1) },
		"float":    func(r *reader) any { return r.float("k", 7) },
		"boolean":  func(r *reader) any { return r.boolean("k", false) },
		"duration": func(r *reader) any { return r.duration("k", time.Hour, time.Second) },
		"period":   func(r *reader) any { return r.period("k", time.Hour, time.Second) },
		"choice":   func(r *reader) any { return r.choice("k", "NEVER", "ALWAYS") },
		"address":  func(r *reader) any { return r.address("k", "h:7") },
		"folders":  func(r *reader) any { return filepath.ToSlash(strings.Join(r.folders("k", ""), "|")) },
	}
	for _, test := range []struct {
		kind, text string
		want       any // Nil if the text is refused.
	}{
		{"size", " 128M\n", int64(128 << 20)}, {"size", " ", int64(7)}, {"size", "8e", nil}, {"size", "128MB", nil}, {"size", "-1", nil}, {"size", "1.5g", nil},
		{"integer", "010", 10}, {"integer", "0x10", 16}, {"integer", "0", nil}, {"integer", "1,000", nil},
		{"float", "0.999f", 0.999}, {"float", "0,5", nil}, {"float", "NaN", nil},
		{"boolean", "TRUE", true}, {"boolean", "yes", nil},
		{"duration", "3", 3 * time.Second}, {"duration", "5MS", 5 * time.Millisecond}, {"duration", "2d", 48 * time.Hour},
		{"duration", "-1", -time.Second}, {"duration", "1w", nil}, {"duration", "999999999d", nil}, {"period", "0", nil},
		{"choice", "always", "ALWAYS"}, {"choice", "often", nil},
		{"address", "a", "a:7"}, {"address", "[::1]:9", "[::1]:9"}, {"address", "hdfs://a:9", "a:9"}, {"address", "a:70000", nil}, {"address", ":9", nil},
		{"folders", "/a/, [SSD]file:///b%20c,\n file:/d,qjournal://a;b/c", "/a|/b c|/d"},
		{"folders", "/a,file:///a", nil}, {"folders", "file://data/dn", nil}, {"folders", "hdfs://h/a", nil},
	} {
		r := New(map[string]string{"k": test.text}).read()
		got := readers[test.kind](r)
		if test.want == nil {
			wantComplaint(t, r.err(), "setting k")
		} else if got != test.want || r.err() != nil {
			t.Errorf("%s %q: got %v, %v, want %v", test.kind, test.text, got, r.err(), test.want)
		}
	}
}

func TestWrittenSettingsReadBack(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a,b ${c} #<d>&%20")
	written := New(LocalNameNode(Endpoints{Name: "nn1"}, folder)).With(map[string]string{"note": "<a> & b"})
	dir := t.TempDir()
	if err := written.WriteSite(dir); err != nil {
		t.Fatal(err)
	}
	read, err := Load(Sources{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(written.values, read.values); diff != "" {
		t.Error(diff)
	}
	if got := read.read().folders("dfs.namenode.name.dir", ""); len(got) != 1 || got[0] != folder {
		t.Errorf("got the folders %q, want %q", got, folder)
	}
}

func TestDaemonsThatRaceMakeOnePrivateSecret(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	secrets := make([][]byte, 8)
	var daemons sync.WaitGroup
	for i := range secrets {
		daemons.Go(func() {
			r := New(nil).read()
			if secrets[i] = r.secret(); r.err() != nil {
				t.Error(r.err())
			}
		})
	}
	daemons.Wait()
	for _, secret := range secrets {
		if !cmp.Equal(secret, secrets[0]) {
			t.Errorf("got the secrets %s and %s", secrets[0], secret)
		}
	}
	folder, _ := os.UserConfigDir()
	info, err := os.Stat(filepath.Join(folder, "tuskfs", "secret"))
	if err != nil {
		t.Fatal(err)
	}
	if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		t.Errorf("others may read the secret: %v", info.Mode())
	}
}

func TestAUserIDWithNoNameTakesHadoopsUserName(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "")
	_, err := accountName(nil, user.UnknownUserIdError(54321))
	wantComplaint(t, err, "54321", "set HADOOP_USER_NAME")
	t.Setenv("HADOOP_USER_NAME", "alice")
	for want, err := range map[string]error{"bob": nil, "alice": user.UnknownUserIdError(54321)} {
		if got, err := accountName(&user.User{Username: `OFFICE\bob`}, err); got != want || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestAUserWithNoHomeIsToldHowToGiveASecret(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, "")
	}
	_, err := New(nil).Secret()
	wantComplaint(t, err, keySecretFile, "set HOME", "16 random bytes")
}

func TestANamedSecretMustExistAndBeLong(t *testing.T) {
	dir := siteFolder(t, map[string]string{"short": "abc\n"})
	for name, want := range map[string]string{"short": "holds 3 bytes", "absent": "absent"} {
		r := New(SecretFile(filepath.Join(dir, name))).read()
		r.secret()
		wantComplaint(t, r.err(), keySecretFile, want)
	}
}
