"""The Diagram panel: the blocks and wires of a block model, as they are at the cursor."""
