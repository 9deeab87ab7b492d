package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

const indent = "   "

type style string

const (
	bold  style = "1"
	red   style = "31"
	green style = "32"
	title style = "1;36"
)

var colored = term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""

func (s style) of(text string) string {
	if !colored {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (d *demo) step(heading string) {
	d.stopIfInterrupted()
	d.steps++
	fmt.Printf("%s\n\n", title.of(fmt.Sprintf("%d. %s", d.steps, heading)))
}

// say prints a paragraph.
func say(lines ...string) {
	for _, line := range lines {
		fmt.Println(strings.TrimRight(indent+line, " "))
	}
	fmt.Println()
}

// quote prints a file or a program's output as a paragraph.
func quote(text string) { say(strings.Split(strings.TrimRight(text, "\n"), "\n")...) }
