(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(type_spec type: (interface_type (method_elem name: (_) @name) @function))
(func_literal) @opaque

(import_spec !name path: (_) @import.from)
(import_spec name: (package_identifier) @import.alias path: (_) @import.from)
(import_spec name: (dot) @import.all path: (_) @import.from)

(field_declaration !name type: (_) @base)
(interface_type (type_elem (_) @base))
(call_expression function: [(identifier) (selector_expression)] @reference)
(argument_list [(identifier) (selector_expression)] @reference)
[(type_identifier) (qualified_type)] @mention

(parameter_declaration name: (_) @local type: (_) @typed)
(variadic_parameter_declaration name: (_) @local)
(var_spec name: (_) @local type: (_)? @typed)
(range_clause left: (expression_list (identifier) @local) right: (_) @value)
(short_var_declaration left: (expression_list (identifier) @local) right: (_) @value)
(short_var_declaration
  left: (expression_list . (identifier) @local)
  right: (expression_list
    . [(composite_literal type: (_) @typed) (unary_expression operand: (composite_literal type: (_) @typed))]))

(field_declaration name: (_) @field type: (_) @typed)
