// A small bitmap font for labels.
#pragma once

namespace pixweld::tasks {

inline constexpr int kGlyphWidth = 5;
/// Capitals take the first seven rows.
inline constexpr int kGlyphHeight = 8;

/// Whether a character has ink at a place in its glyph. All but printable ASCII look like a box.
bool has_ink(char character, int row, int column);

}  // namespace pixweld::tasks
