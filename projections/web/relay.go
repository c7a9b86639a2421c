package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// A file's bytes pass through the NameNode, because a DataNode is another site to a browser, and refuses it.

func download(w http.ResponseWriter, v *visit) error {
	file, err := v.files.Open(v.Context(), v.path)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(v.path)}))
	w.Header().Set("Content-Length", strconv.FormatInt(file.Size(), 10))
	sent, err := file.WriteTo(w)
	if err != nil && sent > 0 {
		panic(http.ErrAbortHandler) // Only a broken connection can still tell the browser.
	}
	if err != nil {
		w.Header().Del("Content-Disposition")
	}
	return err
}

// checkTarget says whether an upload would replace a file, or why it would be refused.
func checkTarget(w http.ResponseWriter, v *visit) error {
	if err := v.files.CheckAccess(v.Context(), path.Dir(v.path), client.Write|client.Execute); err != nil {
		return err
	}
	status, err := v.files.Stat(v.Context(), v.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if status.IsDir {
		return fmt.Errorf("%w: %s is a folder", fs.ErrExist, v.path)
	}
	return reply(w, map[string]bool{"exists": err == nil})
}

// upload names the file only once it is whole, so one that breaks off replaces nothing.
func upload(w http.ResponseWriter, v *visit) error {
	ctx := context.WithoutCancel(v.Context()) // What is left must be removed even after the browser has gone.
	partial := path.Join(path.Dir(v.path), rand.Text()+"._COPYING_")
	file, err := v.files.Create(ctx, partial, client.CreateOptions{NoParents: true})
	if err != nil {
		return err
	}
	if _, err = file.ReadFrom(v.Body); err == nil {
		err = file.Close()
	}
	if err == nil {
		err = v.files.Move(ctx, partial, v.path, client.MoveOptions{Overwrite: v.URL.Query().Get("overwrite") == "true"})
	}
	if err != nil {
		file.Abort()
		err = errors.Join(err, v.files.Remove(ctx, partial))
	}
	return done(w, err)
}
