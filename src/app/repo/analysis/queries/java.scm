(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(compact_constructor_declaration name: (_) @name) @function
[(lambda_expression) (block) (enum_constant) (object_creation_expression)] @opaque
(package_declaration [(identifier) (scoped_identifier)] @name) @package

(import_declaration [(identifier) (scoped_identifier)] @import.name (asterisk)? @import.all)

(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(method_invocation !object name: (_) @mention)
(method_invocation object: (_) @reference name: (_) @member)
(method_reference . (_) @reference . (identifier) @member)
(field_access) @reference
(marker_annotation name: (_) @mention)
(annotation name: (_) @mention)
[(type_identifier) (scoped_type_identifier)] @mention

(formal_parameter type: (_) @typed name: (_) @local)
(enhanced_for_statement type: (_) @typed name: (_) @local)
(resource type: (_) @typed name: (_) @local)
(local_variable_declaration type: (_) @typed declarator: (variable_declarator name: (_) @local))
((local_variable_declaration
  type: (_) @_type
  declarator: (variable_declarator name: (_) @local value: (object_creation_expression type: (_) @typed)))
  (#eq? @_type "var"))
(lambda_expression parameters: [(identifier) @local (inferred_parameters (identifier) @local)])

(field_declaration type: (_) @typed declarator: (variable_declarator name: (_) @field))
(record_declaration parameters: (formal_parameters (formal_parameter type: (_) @typed name: (_) @field)))
