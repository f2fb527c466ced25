(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(delegate_declaration name: (_) @name) @type
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(global_statement (local_function_statement name: (_) @name) @function)
(namespace_declaration name: (_) @name) @namespace
(file_scoped_namespace_declaration name: (_) @name) @package

(using_directive !name [(identifier) (qualified_name)] @import.name) @import.all
(using_directive "global" @import.shared !name [(identifier) (qualified_name)] @import.name) @import.all
(using_directive name: (_) @import.alias (_) @import.name .)

(base_list [(identifier) (qualified_name) (generic_name)] @base)
(primary_constructor_base_type type: (_) @base)
(invocation_expression function: (_) @reference)
(member_access_expression) @reference
(conditional_access_expression
  condition: (_) @reference
  (invocation_expression function: (member_binding_expression name: (_) @member)))
(attribute name: (_) @mention)
(_ type: [(identifier) (qualified_name) (generic_name)] @mention)
(method_declaration returns: (_) @mention)
(as_expression right: (_) @mention)
(is_expression right: (_) @mention)
(type_argument_list (_) @mention)

(parameter type: (_)? @typed name: (_) @local)
(implicit_parameter) @local
(foreach_statement type: (_) @typed left: (identifier) @local)
(variable_declaration type: (_) @typed (variable_declarator name: (_) @local))
(variable_declaration
  type: (implicit_type)
  (variable_declarator name: (_) @local (object_creation_expression type: (_) @typed)))
(block (local_function_statement name: (_) @local))

(field_declaration (variable_declaration type: (_) @typed (variable_declarator name: (_) @field)))
(property_declaration type: (_) @typed name: (_) @field)
(class_declaration (parameter_list (parameter type: (_) @typed name: (_) @field)))
(record_declaration (parameter_list (parameter type: (_) @typed name: (_) @field)))
