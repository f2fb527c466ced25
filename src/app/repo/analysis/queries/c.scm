; C++ has all of this too.

(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition
  type: [(struct_specifier !name body: (_)) (union_specifier !name body: (_))]
  declarator: (type_identifier) @name) @struct
(type_definition type: (enum_specifier !name body: (_)) declarator: (type_identifier) @name) @enum
(function_definition
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
    (_ (pointer_declarator (function_declarator declarator: (_) @name)))
  ]) @function
((function_definition (storage_class_specifier) @private) (#eq? @private "static"))
(compound_statement) @opaque

(preproc_include path: (_) @include)
(type_definition
  type: [
    (struct_specifier name: (_) @import.name)
    (union_specifier name: (_) @import.name)
    (enum_specifier name: (_) @import.name)
  ]
  declarator: (type_identifier) @import.alias) @import.shared

(call_expression function: (_) @reference)
(argument_list (identifier) @reference)
(type_identifier) @mention

(parameter_declaration
  type: (_) @typed
  declarator: [(identifier) @local (_ (identifier) @local)])
(declaration
  type: (_) @typed
  declarator: [
    (identifier) @local
    (pointer_declarator (identifier) @local)
    (array_declarator declarator: (identifier) @local)
    (init_declarator declarator: [(identifier) @local (_ (identifier) @local)])
  ])
(function_declarator declarator: (parenthesized_declarator (pointer_declarator (identifier) @local)))

(field_declaration
  type: (_) @typed
  declarator: [(field_identifier) @field (pointer_declarator (field_identifier) @field)])
