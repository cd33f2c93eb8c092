package osconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxFileSize is far more than any list of clouds or of certificates needs.
const maxFileSize = 4 << 20

// file is clouds.yaml, secure.yaml or clouds-public.yaml. Only the entries that are used get decoded.
type file struct {
	Clouds   map[string]yaml.Node `yaml:"clouds"`
	Profiles map[string]yaml.Node `yaml:"public-clouds"`

	path string // It is empty if there is no such file.
}

// searchPath lists the folders that the openstack command looks in, in its order.
func searchPath() []string {
	var userFolders []string
	if configHome := env("XDG_CONFIG_HOME"); configHome != "" {
		userFolders = append(userFolders, configHome)
	}
	if configDir, err := os.UserConfigDir(); err == nil {
		userFolders = append(userFolders, configDir)
	}
	if home, err := os.UserHomeDir(); err == nil {
		userFolders = append(userFolders, filepath.Join(home, ".config"))
	}
	siteFolders := append(filepath.SplitList(cmp.Or(env("XDG_CONFIG_DIRS"), "/etc/xdg")), "/etc")

	folders := []string{"."}
	for _, folder := range append(userFolders, siteFolders...) {
		folders = append(folders, filepath.Join(folder, "openstack"))
	}
	return folders
}

// findFile reads the file at path or, if that is empty, the first readable one with this stem.
func findFile(stem, path string) (*file, error) {
	if path != "" {
		return parseFile(path)
	}
	for _, folder := range searchPath() {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			found, err := parseFile(filepath.Join(folder, stem+extension))
			if _, unreadable := errors.AsType[*fs.PathError](err); !unreadable {
				return found, err
			}
		}
	}
	return &file{}, nil
}

func parseFile(path string) (*file, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	parsed := &file{path: path}
	if err := yaml.Unmarshal(text, parsed); err != nil {
		return nil, fmt.Errorf("%s: %w", path, withoutValues(err))
	}
	return parsed, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return text, err
}

// quotedValue matches what a YAML error quotes from the file. A password that starts with * reads as an alias.
var quotedValue = regexp.MustCompile("(?s) `.*`| '.*'")

// withoutValues returns a YAML error without the values that it quotes, which may be secrets.
func withoutValues(err error) error {
	return errors.New(quotedValue.ReplaceAllString(err.Error(), ""))
}
