(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @type
(namespace_definition name: (_) @name) @namespace
(namespace_definition !name body: (declaration_list (_) @private))

(using_declaration "namespace" @import.all [(identifier) (qualified_identifier)] @import.name)
(using_declaration . "using" . (qualified_identifier) @import.name)
(namespace_alias_definition name: (_) @import.alias (_) @import.name .)

(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(qualified_identifier) @mention

(optional_parameter_declaration type: (_) @typed declarator: [(identifier) @local (_ (identifier) @local)])
(for_range_loop type: (_) @typed declarator: [(identifier) @local (_ (identifier) @local)])
(declaration
  type: (placeholder_type_specifier)
  declarator: (init_declarator
    declarator: [(identifier) @local (_ (identifier) @local)]
    value: [
      (new_expression type: (_) @typed)
      (call_expression function: (_) @typed)
      (compound_literal_expression type: (_) @typed)
    ]))

(field_declaration type: (_) @typed declarator: (reference_declarator (field_identifier) @field))
