package redisstore

import (
	"crypto/sha1"
	"embed"
	"encoding/hex"
)

//go:embed lua
var luaFiles embed.FS

// script holds its text and digest as command arguments, so that using them allocates nothing.
type script struct{ source, digest any }

type scripts struct{ batch, totals, passes script }

var builtIn = scripts{
	batch:  assemble("counter", "bucket", "window", "log", "concurrency", "batch"),
	totals: assemble("totals"),
	passes: assemble("passes"),
}

// assemble joins Lua files into a script. Its first line makes Redis refuse the whole of it when it
// is full or a replica, so no script stops halfway, and sending it elsewhere cannot charge twice.
func assemble(names ...string) script {
	source := "#!lua\n"
	for _, name := range append([]string{"common"}, names...) {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err) // the files are embedded
		}
		source += string(text)
	}
	return newScript(source)
}

func newScript(source string) script {
	digest := sha1.Sum([]byte(source))
	return script{source: source, digest: hex.EncodeToString(digest[:])}
}
