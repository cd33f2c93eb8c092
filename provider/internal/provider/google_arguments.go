package provider

import (
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/steady-sdk/steady/provider/steadytf"
)

// gceArgument is an attribute or a block together with its place in the API's
// document, so that no argument can be accepted and then not sent.
type gceArgument struct {
	attribute schema.Attribute
	block     schema.Block
	field     steadytf.Field
}

type gceArguments map[string]gceArgument

// object returns the schema of the arguments.
func (args gceArguments) object() schema.NestedBlockObject {
	object := schema.NestedBlockObject{Attributes: schemas{}, Blocks: map[string]schema.Block{}}
	for name, arg := range args {
		if arg.block != nil {
			object.Blocks[name] = arg.block
		} else {
			object.Attributes[name] = arg.attribute
		}
	}
	return object
}

// fields leaves out the arguments that have no place of their own.
func (args gceArguments) fields() steadytf.Fields {
	fields := steadytf.Fields{}
	for name, arg := range args {
		if arg.field.API != "" {
			fields[name] = arg.field
		}
	}
	return fields
}

// gceText is a string. As in Google's provider, "" means unset.
func gceText(api string, u use, doc string, checks ...validator.String) gceArgument {
	omitEmpty := func(v any) any { return orNull(fmt.Sprint(v)) }
	return gceArgument{attribute: text(u, doc, checks...), field: steadytf.Field{API: api, ToAPI: omitEmpty, ReadOnly: u == computed}}
}

// gceSecret is a key, which the API never shows.
func gceSecret(api, doc string) gceArgument {
	arg := gceText(api, optional, doc)
	arg.attribute = secret(optional, doc)
	return arg
}

// gceNumber is an integer. As in Google's provider, an optional 0 means unset.
func gceNumber(api string, u use, doc string) gceArgument {
	return gceArgument{attribute: number(u, doc, int64validator.AtLeast(0)), field: steadytf.Field{
		API: api,
		ToAPI: func(v any) any {
			if v == json.Number("0") && u != required {
				return nil
			}
			return v
		},
		FromAPI: func(v any) any { return json.Number(fmt.Sprint(v)) },
	}}
}

// gceInt64 is an integer that the API spells as text.
func gceInt64(api string, u use, doc string) gceArgument {
	arg := gceNumber(api, u, doc)
	asNumber := arg.field.ToAPI
	arg.field.ToAPI = func(v any) any {
		if asNumber(v) == nil {
			return nil
		}
		return fmt.Sprint(v)
	}
	return arg
}

func gceFlag(api, doc string) gceArgument {
	return gceArgument{attribute: flag(defaulted, doc), field: steadytf.Field{API: api}}
}

// or gives a defaulted argument its default, and says so in its description.
func (arg gceArgument) or(value any) gceArgument {
	arg.field.Default = value
	sentence := fmt.Sprintf(" Default `%v`.", value)
	switch attribute := arg.attribute.(type) {
	case schema.BoolAttribute:
		attribute.MarkdownDescription += sentence
		arg.attribute = attribute
	case schema.StringAttribute:
		attribute.MarkdownDescription += sentence
		arg.attribute = attribute
	}
	return arg
}

func gceMap(api, doc string) gceArgument {
	return gceArgument{attribute: textMap(doc), field: steadytf.Field{API: api}}
}

func gceList(api string, u use, doc string) gceArgument {
	return gceArgument{attribute: textList(u, doc), field: steadytf.Field{API: api}}
}

func gceSet(api string, u use, doc string) gceArgument {
	return gceArgument{field: steadytf.Field{API: api}, attribute: schema.SetAttribute{
		Required: u.required, Optional: u.optional, ElementType: types.StringType, MarkdownDescription: doc,
		Validators: []validator.Set{setvalidator.NoNullValues()},
	}}
}

// gceBlocks is a block that can be repeated, for a list in the API.
func gceBlocks(api, doc string, nested gceArguments, checks ...validator.List) gceArgument {
	return gceArgument{
		block: schema.ListNestedBlock{MarkdownDescription: doc, NestedObject: nested.object(), Validators: checks},
		field: steadytf.Field{API: api, Fields: nested.fields()},
	}
}

// gceBlock is a block that can be given once, for an object in the API.
func gceBlock(api, doc string, nested gceArguments) gceArgument {
	arg := gceBlocks(api, doc, nested, listvalidator.SizeAtMost(1))
	arg.field.Single = true
	return arg
}
