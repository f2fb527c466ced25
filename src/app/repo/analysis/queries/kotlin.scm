((class_declaration (modifiers (class_modifier) @_modifier) name: (_) @name) @enum (#eq? @_modifier "enum"))
(class_declaration "interface" name: (_) @name) @interface
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
(type_alias type: (identifier) @name) @type
(function_declaration name: (_) @name) @function
(secondary_constructor "constructor" @name) @function
[(lambda_literal) (anonymous_function) (object_literal) (block) (enum_entry)] @opaque
(package_header (qualified_identifier) @name) @package

(import) @import.tree

(delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base)])
(call_expression . [(identifier) (navigation_expression)] @reference)
; The grammar makes `!` part of what is called.
(call_expression . (unary_expression [(identifier) (navigation_expression)] @reference))
(navigation_expression) @reference
(user_type) @mention

(parameter . (identifier) @local . (_) @typed)
(variable_declaration . (identifier) @local . (_)? @typed)
(property_declaration (variable_declaration . (identifier) @local .) (call_expression . (_) @typed) @value)

(class_parameter (identifier) @field . [(user_type) (nullable_type)] @typed)
(class_body (property_declaration (variable_declaration . (identifier) @field . (_) @typed)))
(class_body
  (property_declaration (variable_declaration . (identifier) @field .) (call_expression . (_) @typed)))
