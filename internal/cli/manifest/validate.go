package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/text"
)

const onlyCluster = "only a cluster can fill in "

// templates finds placeholders that happen to be valid YAML, in the fields that the verdict rests on.
func templates(k kind, v value) []Remark {
	if isPullSecret(v) && v.get("sops").data != nil {
		return []Remark{{v.at, "it is encrypted"}}
	}
	fields := []value{v.get("metadata", "name"), v.get("metadata", "namespace")}
	for _, name := range slices.Concat(k.literal, slices.Sorted(maps.Keys(k.choices))) {
		fields = appendNested(fields, inSpec(v, name))
	}
	var faults []Remark
	for _, field := range fields {
		if found := template.FindString(field.string()); found == Unknown {
			faults = append(faults, Remark{field.at, onlyCluster + field.path})
		} else if found != "" {
			faults = append(faults, Remark{field.at, fmt.Sprintf("%s holds the unrendered template %s; %s", field.path, text.Truncate(found, 60), renderFirst)})
		}
	}
	return faults
}

// appendNested adds a field, and all that it holds.
func appendNested(fields []value, field value) []value {
	fields = append(fields, field)
	for _, item := range field.items() {
		fields = appendNested(fields, item)
	}
	for _, entry := range field.entries() {
		fields = appendNested(fields, entry)
	}
	return fields
}

// missing finds what the API server would refuse the object for, beyond its shape.
func missing(k kind, name string, v value, in scope) []Remark {
	var faults []Remark
	switch objectName := v.get("metadata", "name"); {
	case objectName.string() == "":
		faults = append(faults, Remark{objectName.at, fmt.Sprintf("this %s has no metadata.name", name)})
	case k.strict && v.get("metadata", "generateName").data == nil && len(validation.IsDNS1123Subdomain(objectName.string())) > 0:
		faults = append(faults, Remark{objectName.at, fmt.Sprintf("metadata.name %q is not a valid name; use lower-case letters, digits, - and .", text.Truncate(objectName.string(), 80))})
	}
	switch namespace := v.get("metadata", "namespace"); {
	case k.clusterScoped:
	case namespace.string() == "" && in.namespace == "":
		faults = append(faults, Remark{v.at, "its namespace is chosen on the cluster"})
	default:
		faults = append(faults, invalidNamespace(namespace)...)
	}
	if in.intent == Delete || len(k.required) == 0 {
		return faults
	}
	if v.get("spec").data == nil {
		return append(faults, Remark{v.at, fmt.Sprintf("this %s has no spec", name)})
	}
	for _, required := range k.required {
		if field := inSpec(v, required); field.data == nil && !in.openSource {
			faults = append(faults, Remark{field.at, fmt.Sprintf("this %s has no %s, which the API server requires", name, field.path)})
		}
	}
	return append(faults, refusedValues(k, v)...)
}

// refusedValues finds those in a spec that the API server would refuse, and that a judgement would take for a default.
func refusedValues(k kind, v value) (faults []Remark) {
	for name, choices := range k.choices {
		if field := inSpec(v, name); field.data != nil && !slices.Contains(choices, field.string()) {
			faults = append(faults, Remark{field.at, fmt.Sprintf("%s must be %s, not %q", field.path, strings.Join(choices, " or "), text.Truncate(field.string(), 80))})
		}
	}
	if k.clusterScoped {
		faults = append(faults, invalidNamespace(inSpec(v, "namespace"))...)
	}
	return faults
}

func invalidNamespace(field value) []Remark {
	if field.string() == "" || len(validation.IsDNS1123Label(field.string())) == 0 {
		return nil
	}
	return []Remark{{field.at, fmt.Sprintf("%s %q is not a valid name; use lower-case letters, digits and -", field.path, text.Truncate(field.string(), 80))}}
}

// shape is how a value differs from a Go type. The decoder would notice too, but cannot give lines or suggestions.
type shape struct{ unknown, wrong, repeated []Remark }

func checkShape(v value, t reflect.Type) *shape {
	s := &shape{}
	s.check(v, t)
	return s
}

func (s *shape) check(v value, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if v.data == nil || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) || len(s.unknown)+len(s.wrong) >= maxProblems {
		return
	}
	if want, got := typeName(t), typeName(reflect.TypeOf(v.data)); want != got {
		s.wrong = append(s.wrong, Remark{v.at, mismatch(v, want, got)})
		return
	}
	for _, key := range v.repeatedKeys() {
		s.repeated = append(s.repeated, Remark{key.at, key.path + " is given twice; the later one counts"})
	}
	switch t.Kind() {
	case reflect.Slice:
		for _, item := range v.items() {
			s.check(item, t.Elem())
		}
	case reflect.Map:
		for _, item := range v.entries() {
			s.check(item, t.Elem())
		}
	case reflect.Struct:
		known := jsonFields(t)
		for key, field := range v.entries() {
			if fieldType, ok := known[key]; ok {
				s.check(field, fieldType)
			} else if len(s.unknown) < maxProblems {
				s.unknown = append(s.unknown, unknownField(field, key, known))
			}
		}
	}
}

const aString = "a string"

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return aString
	case reflect.Bool:
		return "a boolean"
	case reflect.Map, reflect.Struct:
		return "a mapping"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return aString
		}
		return "a list"
	default:
		return "a number"
	}
}

func mismatch(v value, want, got string) string {
	if written, scalar := v.written(); scalar && want == aString {
		return fmt.Sprintf("%s must be a string, but unquoted %s is %s; write %q", v.path, written, got, written)
	}
	return fmt.Sprintf("%s must be %s, not %s", v.path, want, got)
}

func unknownField(field value, key string, known map[string]reflect.Type) Remark {
	message := fmt.Sprintf("unknown field %q", text.Truncate(field.path, 120))
	names := slices.Collect(maps.Keys(known))
	nearest, likely := text.Nearest(key, names)
	if spec, ok := known["spec"]; ok && jsonFields(spec)[key] != nil {
		message += "; indent it under spec"
	} else if likely {
		message += fmt.Sprintf("; did you mean %q?", nearest[0])
	} else {
		message += "; the fields here are " + text.List(nearest, 8)
	}
	return Remark{field.at, message}
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return fields
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}
