(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
[(anonymous_function) (arrow_function) (anonymous_class)] @opaque
(namespace_definition name: (_) @name body: (_)) @namespace
(namespace_definition name: (_) @name !body) @package

(namespace_use_declaration) @import.tree

(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)
(function_call_expression function: [(name) (qualified_name)] @reference)
(object_creation_expression [(name) (qualified_name)] @reference)
(member_call_expression object: (_) @reference name: (name) @member)
(nullsafe_member_call_expression object: (_) @reference name: (name) @member)
(scoped_call_expression scope: (_) @reference name: (name) @member)
(class_constant_access_expression . (_) @reference)
(binary_expression operator: "instanceof" right: (_) @reference)
(attribute . (_) @mention)
(named_type) @mention

(simple_parameter type: (_) @typed name: (_) @local)
(property_promotion_parameter type: (_) @typed name: (_) @local)
(assignment_expression
  left: (variable_name) @local
  right: (object_creation_expression [(name) (qualified_name)] @typed))

(property_declaration type: (_) @typed (property_element name: (variable_name (name) @field)))
(property_promotion_parameter type: (_) @typed name: (variable_name (name) @field))
(assignment_expression
  left: (member_access_expression object: (variable_name) @self name: (name) @field)
  right: (variable_name) @typed)
