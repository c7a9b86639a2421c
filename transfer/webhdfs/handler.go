// Package webhdfs serves the DataNodes' half of Hadoop's REST API, which moves a file's bytes. It also holds what the
// NameNodes' half shares: reading a request, and the form of answers and errors.
package webhdfs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Prefix starts the path of every request.
const Prefix = "/webhdfs/v1"

// Options configure either half.
type Options struct {
	// StaticUser stands for a caller that names no user. The default is Hadoop's, dr.who.
	StaticUser string
}

// An Operation serves one request. One that has begun its answer must not fail.
type Operation func(w http.ResponseWriter, r *Request) error

// Mount serves operations, which are keyed as in "GET OPEN", through the Handle of a port.Site.
func Mount(handle func(string, http.Handler), options Options, operations map[string]Operation) {
	h := &handler{operations: operations, staticUser: cmp.Or(options.StaticUser, "dr.who")}
	handle(Prefix, h)
	handle(Prefix+"/", h)
}

type handler struct {
	operations map[string]Operation
	staticUser string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, raw *http.Request) {
	w.Header().Set("Cache-Control", "no-cache")
	if err := h.serve(w, raw); err != nil {
		writeError(w, err)
	}
}

func (h *handler) serve(w http.ResponseWriter, raw *http.Request) error {
	r, err := newRequest(raw, h.staticUser)
	if err != nil {
		return err
	}
	operation := h.operations[raw.Method+" "+r.Op]
	if operation == nil {
		return ipc.Errorf(wire.IllegalArgumentException, "Invalid value for webhdfs parameter \"op\": %s %.50q is unsupported", raw.Method, r.Op)
	}
	return operation(w, r)
}

// Object is a JSON object.
type Object = map[string]any

// Reply answers with an object of one member, as all of the API's answers are.
func Reply(w http.ResponseWriter, name string, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(Object{name: value}) // The caller has gone.
}

// statuses holds the exceptions that are not IOExceptions, which all give 403.
var statuses = map[string]int{
	wire.FileNotFoundException:    http.StatusNotFound,
	wire.IllegalArgumentException: http.StatusBadRequest,
	wire.HadoopIllegalArgument:    http.StatusBadRequest,
	wire.InvalidPathException:     http.StatusBadRequest,
	wire.RuntimeException:         http.StatusInternalServerError,
	wire.UnsupportedOperation:     http.StatusBadRequest,
}

func writeError(w http.ResponseWriter, err error) {
	class, message := exceptionOf(err)
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(statuses[class], http.StatusForbidden))
	Reply(w, "RemoteException", Object{"exception": class[strings.LastIndexAny(class, ".$")+1:], "javaClassName": class, "message": message})
}

func exceptionOf(err error) (class, message string) {
	if remote, ok := errors.AsType[*ipc.RemoteError](err); ok {
		return remote.Class, remote.Message
	}
	if remote, ok := errors.AsType[*client.RemoteError](err); ok {
		return remote.Class, remote.Message
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, client.ErrIsDir):
		return wire.FileNotFoundException, err.Error()
	case errors.Is(err, fs.ErrInvalid):
		return wire.IllegalArgumentException, err.Error()
	}
	return wire.IOException, err.Error()
}
