(class_definition name: (identifier) @name) @class
(function_definition name: (identifier) @name) @function
(lambda) @opaque
(class_definition body: (block . (expression_statement . (string) @doc .)))
(function_definition body: (block . (expression_statement . (string) @doc .)))

(import_statement name: (dotted_name . (identifier) @import.name))
(import_statement name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.from name: (dotted_name) @import.name)
(import_from_statement
  module_name: (_) @import.from
  name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import.from (wildcard_import) @import.all)

(class_definition superclasses: (argument_list [(identifier) (attribute)] @base))
(class_definition superclasses: (argument_list (subscript value: (_) @base)))
(call function: [(identifier) (attribute)] @reference)
(argument_list [(identifier) (attribute)] @reference)
(keyword_argument value: [(identifier) (attribute)] @reference)
(tuple [(identifier) (attribute)] @reference)
(decorator [(identifier) (attribute)] @reference)
(raise_statement [(identifier) (attribute)] @reference)
(except_clause [(identifier) (attribute)] @reference)
(except_clause (as_pattern . [(identifier) (attribute)] @reference))
(type [(identifier) (attribute)] @mention)
(type (string (string_content) @mention))
(type (generic_type . (identifier) @mention))
(type (subscript [(identifier) (attribute)] @mention))
(type (binary_operator [(identifier) (attribute)] @mention))

(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(default_parameter name: (identifier) @local value: (_) @value)
(typed_parameter . (identifier) @local type: (_) @typed)
(typed_default_parameter name: (identifier) @local type: (_) @typed)
(assignment left: (identifier) @local right: (_) @value)
(assignment left: (identifier) @local type: (_) @typed)
(assignment left: (identifier) @local right: (call function: (_) @typed))
(for_statement left: (identifier) @local right: (_) @value)
(for_in_clause left: (identifier) @local)
(pattern_list (identifier) @local)
(tuple_pattern (identifier) @local)
(list_splat_pattern (identifier) @local)
(dictionary_splat_pattern (identifier) @local)
(named_expression name: (identifier) @local)
(as_pattern_target (identifier) @local)

(class_definition body: (block (expression_statement (assignment left: (identifier) @field type: (_) @typed))))
(assignment left: (attribute object: (identifier) @self attribute: (_) @field) type: (_) @typed)
(assignment
  left: (attribute object: (identifier) @self attribute: (_) @field)
  right: [(identifier) @typed (call function: (_) @typed)])
