(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @interface
(source_file (type_item name: (_) @name) @type)
(mod_item body: (declaration_list (type_item name: (_) @name) @type))
(function_item name: (_) @name) @function
(trait_item body: (declaration_list (function_signature_item name: (_) @name) @function))
(impl_item trait: (_)? @adopted type: (_) @owner) @extension
(mod_item name: (_) @name body: (_)) @module
(block) @opaque

(use_declaration argument: (_) @import.tree)

(trait_item bounds: (trait_bounds (_) @base))
(call_expression function: (_) @reference)
(arguments (identifier) @reference)
(tuple_struct_pattern type: (_) @mention)
[(type_identifier) (scoped_type_identifier) (scoped_identifier)] @mention
(type_binding name: (_) @unrelated)
(associated_type name: (_) @unrelated)
(impl_item body: (declaration_list (type_item name: (_) @unrelated)))
(scoped_type_identifier path: (bracketed_type) name: (_) @unrelated)

(parameter pattern: (identifier) @local type: (_) @typed)
(closure_parameters (identifier) @local)
((tuple_struct_pattern (identifier) @local) (#match? @local "^[a-z_]"))
(tuple_pattern (identifier) @local)
(slice_pattern (identifier) @local)
(reference_pattern (identifier) @local)
(shorthand_field_identifier) @local
(for_expression pattern: (identifier) @local value: (_) @value)
(let_declaration pattern: (identifier) @local type: (_)? @typed value: (_)? @value)
(let_declaration pattern: (identifier) @local !type value: (struct_expression name: (_) @typed))
((let_declaration
  pattern: (identifier) @local
  !type
  value: (call_expression function: (scoped_identifier path: (_) @typed name: (_) @_name)))
  (#any-of? @_name "new" "default"))

(field_declaration name: (_) @field type: (_) @typed)
