// Problems that pick elements by their scores. Each is a raw Kernel, and gives the same result on
// every device: of equal scores, the earlier one comes first.
#pragma once

namespace pixweld::kernels {

/// The positions of each row's first values in a stable sort, in which NaN is greatest.
///
///   attributes  length, wanted (1 to length), ascending (0 or 1), is_float (0 or 1)
///   sizes       rows
///   input       [rows, length] of float32 or int32
///   result      [rows, wanted] of int32
inline constexpr const char* kRanking = "ranking";

/// Greedy non-maximum suppression of each list of scores. From the best score down, a box is kept
/// unless its intersection over union with a kept one, rounded to float32, exceeds the overlap.
/// A box with no area, or with a NaN corner, overlaps nothing.
///
///   attributes  labelled (0 or 1)
///   sizes       images, lists (for each image), length, capacity
///   corners     [images, length, 4] of float32: two opposite corners
///   scores      [images, lists, length] of float32: NaN where the box is no candidate
///   overlap     one float32
///   labels      if labelled, [images, length] of int32: only boxes with equal labels compete
///   result      [images, lists, capacity] of int32: the kept boxes, best first, and then -1
inline constexpr const char* kSuppression = "suppression";

}  // namespace pixweld::kernels
