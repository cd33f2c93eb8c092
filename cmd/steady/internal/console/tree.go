package console

// Tree is a label with others drawn beneath it.
type Tree struct {
	Label    string
	children []*Tree
}

// Add appends a child and returns it.
func (t *Tree) Add(label string) *Tree {
	child := &Tree{Label: label}
	t.children = append(t.children, child)
	return child
}

// Lines draws the tree.
func (t *Tree) Lines() []string {
	lines := []string{t.Label}
	for i, child := range t.children {
		prefix, indent := "├── ", "│   "
		if i == len(t.children)-1 {
			prefix, indent = "└── ", "    "
		}
		for _, line := range child.Lines() {
			lines = append(lines, prefix+line)
			prefix = indent
		}
	}
	return lines
}
