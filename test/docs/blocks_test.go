package docs

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestYAMLIsFoundWhereverAPageHasIt(t *testing.T) {
	page := strings.ReplaceAll(`~~~yaml
labelled: 1
~~~

1. In a list:

   ~~~sh
   kubectl apply -f - <<'END'
   Misspelt: 2
   END
   cat <<EOF | tee values
   # a comment
   piped: 3
   EOF
   cat > access.log <<EOF
   192.0.2.1 GET /
   EOF
   grep x <<<word
   ~~~

~~~
unlabelled: 4
~~~

    indented: 5

~~~
Retry-After: 3
~~~

~~~text
warning: a message
~~~
`, "~", "`")
	want := []Block{{2, "labelled: 1\n"}, {9, "Misspelt: 2\n"}, {12, "# a comment\npiped: 3\n"}, {22, "unlabelled: 4\n"}, {25, "indented: 5\n"}}
	if diff := cmp.Diff(want, YAMLBlocks([]byte(page))); diff != "" {
		t.Error(diff)
	}
}
