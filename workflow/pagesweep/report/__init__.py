"""From tables to what people read: `deciding`, then `wording`, then `text`, `page` or `figures`."""
