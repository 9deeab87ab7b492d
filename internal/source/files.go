package source

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Parse compiles the policies in one stream, which messages call by name. It fails with every error
// that it finds. Bad consumer entries are not errors, and are listed in the snapshot's Faults.
func Parse(name string, r io.Reader) (wire.Snapshot, error) {
	snapshot, errs := new(loader).update(ParseDocuments(name, r))
	if len(errs) > 0 {
		return wire.Snapshot{}, errors.Join(errs...)
	}
	return snapshot, nil
}

// ReadDocuments is ParseDocuments for files and directories. Of a directory it reads the files
// named *.yaml, *.yml and *.json, but not hidden ones or those in subdirectories. A file that is
// named twice is read once.
func ReadDocuments(paths ...string) []Document {
	var documents []Document
	seen := map[string]bool{}
	for _, path := range paths {
		for _, file := range listFiles(path) {
			if clean := filepath.Clean(file.path); !seen[clean] {
				seen[clean] = true
				documents = append(documents, file.read()...)
			}
		}
	}
	return documents
}

// file is a path as it stood at one moment, with links followed.
type file struct {
	path string
	info fs.FileInfo
	err  error
}

func listFiles(path string) []file {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []file{{path, info, err}}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return []file{{path: path, err: err}}
	}
	var files []file
	for _, entry := range entries {
		// Hidden names are editors' scratch files and the inner workings of a mounted ConfigMap.
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if strings.HasPrefix(entry.Name(), ".") || !slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			continue
		}
		name := filepath.Join(path, entry.Name())
		if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
			files = append(files, file{name, info, err})
		}
	}
	return files
}

func (f file) read() []Document {
	if f.err != nil {
		return f.failed(f.err)
	}
	opened, err := os.Open(f.path)
	if err != nil {
		return f.failed(err)
	}
	defer func() { _ = opened.Close() }()
	return ParseDocuments(f.path, opened)
}

func (f file) failed(err error) []Document {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the document names the path already
	}
	return []Document{{File: f.path, Err: err}}
}

// same reports whether a file looks untouched. Comparing identity catches a file that was
// renamed into place, or linked to anew, with the old one's size and time.
func (f file) same(other file) bool {
	if f.err != nil || other.err != nil {
		return f.path == other.path && f.err != nil && other.err != nil
	}
	if !f.info.Mode().IsRegular() { // a pipe can be read only once
		return f.path == other.path && os.SameFile(f.info, other.info)
	}
	return f.path == other.path && os.SameFile(f.info, other.info) && f.info.Size() == other.info.Size() &&
		f.info.ModTime().Equal(other.info.ModTime()) && f.info.Mode() == other.info.Mode()
}
