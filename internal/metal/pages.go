package metal

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
)

// MaxPages is the API's own limit on a page number.
const MaxPages = 100_000

// PageMeta is the "meta" of a list reply.
type PageMeta struct {
	Next *struct {
		Href string `json:"href"`
	} `json:"next"`
	CurrentPage int `json:"current_page"`
	LastPage    int `json:"last_page"`
	Total       int `json:"total"`
}

// CheckPage refuses the meta of a reply to a request for this page if it would
// lead a listing astray. The next link is never followed, since it may drop the filters.
func (c *Client) CheckPage(meta PageMeta, page, items int) error {
	if meta.CurrentPage != 0 && meta.CurrentPage != page && items > 0 {
		return fmt.Errorf("asked for page %d and got page %d", page, meta.CurrentPage)
	}
	if meta.Next == nil {
		return nil
	}
	link, err := url.Parse(meta.Next.Href)
	if err != nil || !c.SameOrigin(meta.Next.Href) {
		return errors.New("its next-page link points at another host")
	}
	if n, err := strconv.Atoi(link.Query().Get("page")); err == nil && n <= page {
		return fmt.Errorf("page %d links back to page %d", page, n)
	}
	if page >= MaxPages {
		return fmt.Errorf("the list has more than %d pages", MaxPages)
	}
	return nil
}
