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

type scripts struct{ batch, batchWhenFull, totals, passes, readHistory, bindGrant, putEvents, deliver, putListed, readList script }

// A script's first line makes Redis refuse the whole of it on a replica, so no script stops halfway,
// and sending it elsewhere cannot charge twice. A full Redis refuses the first kind in the same way.
// It runs the second, which must see to it that Redis does not grow with traffic.
const (
	needsMemory = "#!lua\nlocal FULL = false\n"
	runsFull    = "#!lua flags=allow-oom\nlocal FULL = true\n"
)

// batchScript defines the algorithms only for a batch that needs them, since Lua makes its functions anew on each run.
func batchScript(firstLines string) script {
	return newScript(firstLines + lua("common", "counter", "shortcuts", "named", "history", "batch") +
		"if mixed > 0 then\n" + lua("ban", "pending", "bucket", "window", "log", "concurrency", "unlimited", "operations", "grants", "records", "turns") + "end\n" + lua("conclude"))
}

var builtIn = scripts{
	batch:         batchScript(needsMemory),
	batchWhenFull: batchScript(runsFull),
	totals:        assemble(runsFull, "totals"),
	passes:        assemble(runsFull, "passes"),
	putListed:     assemble(runsFull, "list", "putlisted"),
	readList:      assemble(runsFull, "list", "readlist"),
	readHistory:   assemble(runsFull, "named", "readhistory"),
	bindGrant:     assemble(needsMemory, "named", "bindgrant"),
	putEvents:     assemble(needsMemory, "named", "putevents"),
	deliver:       assemble(runsFull, "named", "deliver"),
}

// assemble joins Lua files into a script.
func assemble(firstLines string, names ...string) script {
	return newScript(firstLines + lua("common") + lua(names...))
}

func lua(names ...string) (source string) {
	for _, name := range names {
		text, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err) // the files are embedded
		}
		source += string(text)
	}
	return source
}

func newScript(source string) script {
	digest := sha1.Sum([]byte(source))
	return script{source: source, digest: hex.EncodeToString(digest[:])}
}
