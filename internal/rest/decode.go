package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/steady-sdk/steady/resilient"
)

// An item of three bytes, such as "{},", can take a thousand once it is decoded. So
// the size of a reply does not bound its memory, and these limits on its items do.
const (
	// maxItemsPerList bounds each list, and the members of each object.
	maxItemsPerList = 50_000
	// maxItemsPerReply bounds the items of all lists together, however they nest.
	maxItemsPerReply = 250_000
	// maxNesting is the limit of encoding/json.
	maxNesting = 10_000
)

// Decode is [json.Unmarshal] for the body of a reply. It refuses one with too many items before it decodes any.
func Decode(body []byte, v any) error {
	body = bytes.TrimSpace(body)
	switch {
	case len(body) == 0:
		return errors.New("the body is empty")
	case body[0] == '<':
		return errors.New("the body is an HTML page, not JSON")
	case string(body) == "null":
		return errors.New("the body is null")
	}
	if err := checkItemCount(body); err != nil {
		return resilient.Permanent(err)
	}
	return json.Unmarshal(body, v)
}

// checkItemCount counts the items of JSON text. It leaves faults of syntax to the decoder.
func checkItemCount(body []byte) error {
	if len(body) < 2*maxItemsPerList {
		return nil
	}
	type container struct {
		isList bool
		items  int
	}
	var open []container
	total := 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			i = endOfString(body, i)
		case '[', '{':
			if len(open) == maxNesting {
				return fmt.Errorf("it nests more than %d deep", maxNesting)
			}
			open = append(open, container{isList: body[i] == '[', items: 1})
		case ']', '}':
			open = open[:max(len(open)-1, 0)]
		case ',':
			if len(open) == 0 {
				return nil
			}
			current := &open[len(open)-1]
			current.items++
			if current.isList {
				total++
			}
			if current.items > maxItemsPerList {
				return fmt.Errorf("one of its lists or objects has more than %d items", maxItemsPerList)
			}
			if total > maxItemsPerReply {
				return fmt.Errorf("its lists have more than %d items in all", maxItemsPerReply)
			}
		}
	}
	return nil
}

// endOfString returns the index of the quote that ends the string which starts at start.
func endOfString(body []byte, start int) int {
	for i := start + 1; i < len(body); i++ {
		switch body[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(body)
}
