package provider

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// schemas are attributes by name.
type schemas = map[string]schema.Attribute

// use says who gives an attribute its value.
type use struct{ required, optional, computed bool }

var (
	required = use{required: true}
	optional = use{optional: true}
	// defaulted attributes get a value from their Field or the server if they are unset.
	defaulted = use{optional: true, computed: true}
	computed  = use{computed: true}
)

func text(u use, doc string, checks ...validator.String) schema.StringAttribute {
	a := schema.StringAttribute{Required: u.required, Optional: u.optional, Computed: u.computed, MarkdownDescription: doc, Validators: checks}
	if u == computed {
		a.PlanModifiers = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	}
	return a
}

// address is a string that says where the object lives, and so cannot change in place.
func address(u use, doc string, checks ...validator.String) schema.Attribute {
	a := text(u, doc+" Changing it forces a replacement.", append(checks, stringvalidator.LengthAtLeast(1))...)
	a.PlanModifiers = []planmodifier.String{stringplanmodifier.RequiresReplace()}
	return a
}

// parent is a string that a resource lists in its Parents.
func parent(u use, doc string, checks ...validator.String) schema.Attribute {
	return text(u, doc+" Changing it forces a replacement.", append(checks, stringvalidator.LengthAtLeast(1))...)
}

func secret(u use, doc string) schema.Attribute {
	a := text(u, doc)
	a.Sensitive = true
	return a
}

func number(u use, doc string, checks ...validator.Int64) schema.Attribute {
	return schema.Int64Attribute{Required: u.required, Optional: u.optional, Computed: u.computed, MarkdownDescription: doc, Validators: checks}
}

func flag(u use, doc string) schema.BoolAttribute {
	return schema.BoolAttribute{Required: u.required, Optional: u.optional, Computed: u.computed, MarkdownDescription: doc}
}

func textList(u use, doc string) schema.Attribute {
	return schema.ListAttribute{
		Required: u.required, Optional: u.optional, ElementType: types.StringType, MarkdownDescription: doc,
		Validators: []validator.List{listvalidator.NoNullValues()},
	}
}

func textSet(doc string) schema.Attribute {
	return schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: doc, Validators: []validator.Set{setvalidator.NoNullValues()}}
}

func textMap(doc string) schema.Attribute {
	return schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: doc, Validators: []validator.Map{mapvalidator.NoNullValues()}}
}

func readOnlyTexts(doc string) schema.Attribute {
	return schema.SetAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: doc}
}

func readOnlyTextList(doc string) schema.Attribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: doc}
}

func readOnlyObjects(doc string, nested schemas) schema.Attribute {
	return schema.ListNestedAttribute{Computed: true, MarkdownDescription: doc, NestedObject: schema.NestedAttributeObject{Attributes: nested}}
}
