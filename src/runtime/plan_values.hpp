// What both kinds of device need from a plan.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/executor.hpp"
#include "runtime/device.hpp"

namespace pixweld::runtime {

/// A plan's numbers, which are `int`, as positions in a vector.
constexpr std::size_t at(int number) { return static_cast<std::size_t>(number); }

/// The value of an expression of the parameters; quick for a constant, as most are.
ir::Scalar value_of(const ir::Expr& expr, std::span<const ir::Scalar> parameters);
/// The bytes in each of the plan's buffers.
std::vector<std::size_t> buffer_sizes(const ir::Plan& plan, std::span<const ir::Scalar> parameters);
/// The storage behind an input's buffer, which must have `size` bytes.
const std::shared_ptr<const Storage>& input_of(const ir::Buffer& buffer, std::size_t size,
                                               const Storages& inputs);

/// For each step, its routine if it runs on the host, else null.
std::vector<std::unique_ptr<host::Routine>> prepare_routines(const ir::Plan& plan);
/// For each step, the routine of its border if the host computes that, else null.
std::vector<std::unique_ptr<host::Routine>> prepare_borders(const ir::Plan& plan);
/// The bytes on the host, at an address that suits elements of any type.
std::shared_ptr<const HostData> for_routine(const std::shared_ptr<const Storage>& storage);
/// A routine takes all its buffers as writable, but writes only those that its step says.
std::byte* routine_address(const HostData& data);

}  // namespace pixweld::runtime
