(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(type_alias_declaration name: (_) @name) @type
(function_signature name: (_) @name) @function
(abstract_method_signature name: (_) @name) @function
(class_body (method_signature name: (_) @name) @function)
(interface_body (method_signature name: (_) @name) @function)
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @function
(internal_module name: (_) @name) @module

(import_require_clause (identifier) @import.alias source: (_) @import.from)

(extends_clause value: (_) @base)
(extends_type_clause type: (_) @base)
(implements_clause (_) @base)
; The grammar makes `await` part of what is called, if that has type arguments.
(call_expression function: (await_expression [(identifier) (member_expression)] @reference))
[(type_identifier) (nested_type_identifier)] @mention

(required_parameter pattern: (identifier) @local type: (_)? @typed)
(optional_parameter pattern: (identifier) @local type: (_)? @typed)
(variable_declarator name: (identifier) @local type: (_) @typed)

(public_field_definition name: (_) @field type: (_) @typed)
(public_field_definition name: (_) @field !type value: (new_expression constructor: (_) @typed))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @typed)
