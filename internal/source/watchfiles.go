package source

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// pollInterval is how often files are looked at, and how long they must rest before they are
// read. Polling sees what change notifications miss: swapped links, bind mounts and NFS.
const pollInterval = 100 * time.Millisecond

var errEmptied = errors.New("the file is empty, as if it were being written: to remove its policies, comment them out or delete it from the directory")

// WatchFiles calls apply with the policies in a file or directory, and again whenever they
// change, until ctx ends. It fails only if the first read does. After that, what cannot be used
// is a Fault, and its last good version stays in the snapshot.
func WatchFiles(ctx context.Context, path string, logger *slog.Logger, apply func(wire.Snapshot)) error {
	watcher := &fileWatcher{path: path}
	snapshot, errs := watcher.update(watcher.read(listFiles(path)))
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	if len(snapshot.Policies) == 0 {
		logger.Warn("no RateLimitPolicy found, so nothing is limited", "path", path)
	}
	out := &publisher{logger: logger, apply: apply}
	out.publish(snapshot)
	for pause := pollInterval; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		start := time.Now()
		files := listFiles(path)
		// A huge directory or a slow disk is polled less often, rather than all the time.
		pause = min(max(pollInterval, 20*time.Since(start)), 5*pollInterval)
		if snapshot, changed := watcher.poll(files); changed {
			out.publish(snapshot)
		}
	}
}

type fileWatcher struct {
	path string
	// seen is the files at the last poll, and loaded the ones that were last read.
	seen, loaded []file
	cache        map[string]cachedFile
	loader
}

type cachedFile struct {
	file
	documents []Document
	// hadObjects outlasts reads of the file while it is empty.
	hadObjects bool
}

// poll reads the files once they have changed and come to rest.
func (w *fileWatcher) poll(files []file) (wire.Snapshot, bool) {
	atRest := sameFiles(files, w.seen)
	w.seen = files
	if !atRest || sameFiles(files, w.loaded) {
		return wire.Snapshot{}, false
	}
	loaded := w.loaded
	documents := w.read(files)
	if !sameFiles(files, listFiles(w.path)) {
		w.loaded = loaded // a write began meanwhile, so what was read may be a part of it
		return wire.Snapshot{}, false
	}
	snapshot, _ := w.update(documents)
	return snapshot, true
}

// read parses only the files that changed.
func (w *fileWatcher) read(files []file) []Document {
	var documents []Document
	cache := make(map[string]cachedFile, len(files))
	for _, f := range files {
		cached, known := w.cache[f.path]
		switch {
		case known && f.same(cached.file):
		case cached.hadObjects && f.err == nil && f.info.Size() == 0:
			cached = cachedFile{f, f.failed(errEmptied), true}
		default:
			read := f.read()
			cached = cachedFile{f, read, len(read) > 0}
		}
		cache[f.path] = cached
		documents = append(documents, cached.documents...)
	}
	w.cache, w.loaded = cache, files
	return documents
}

func sameFiles(a, b []file) bool { return slices.EqualFunc(a, b, file.same) }
