"""What a component is: its records, source analysis, graph, versions, search and rendering."""
