// The pixweld program: its options, and the exit status for each kind of failure.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>
#include <new>

#include "chain.hpp"
#include "commands.hpp"
#include "interruption.hpp"
#include "messages.hpp"
#include "pixweld/optimizations.hpp"

namespace pixweld::cli {
namespace {

void add_common_options(CLI::App& app, Request& request) {
  app.add_option("--device", request.compile.device,
                 "auto, gpu, cpu, host, an index or part of a name; cpu+gpu splits the work "
                 "(default: PIXWELD_DEVICE)");
  app.add_option_function<std::string>(
         "--precision",
         [&request](const std::string& name) {
           request.compile.precision = name == "fp16" ? Precision::kFp16 : Precision::kFp32;
           request.names_precision = true;
         },
         "How networks compute (default: a saved pipeline's, else fp32)")
      ->check(CLI::IsMember({"fp32", "fp16"}));
  app.add_option("--limits", request.compile.limits,
                 "Compile within another device's limits: gc2000, gen9, or a file that "
                 "'pixweld devices --json' wrote (default: PIXWELD_LIMITS)")
      ->type_name("NAME|PATH");
  std::string disable_help = "Optimisations to leave out:";
  for (const OptimizationInfo& each : optimizations())
    disable_help += "\n" + each.name + ": " + each.help;
  app.add_option("--disable", request.compile.disable, disable_help)
      ->type_name("PASS,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--tuning-table", request.compile.tuning_table,
                 "The file of tuning results (default: PIXWELD_TUNING_TABLE, else the user's own)")
      ->type_name("PATH");
  app.add_flag(
      "--shared-borders", request.compile.shared_borders,
      "Have the host compute each stencil's border while the device computes its interior");
  app.add_flag("--json", request.json, "Print JSON alone, one line for each item");
}

CLI::Option* add_chain(CLI::App& app, Request& request) {
  return app
      .add_option_function<std::string>(
          "-e,--chain", [&request](const std::string& text) { request.chain = text; },
          "Operators joined by |, such as 'gray | resize(width=640, height=360)'")
      ->type_name("CHAIN");
}

CLI::Option* add_output(CLI::App& app, Request& request, const std::string& help) {
  return app
      .add_option_function<std::string>(
          "-o,--output", [&request](const std::string& path) { request.output = path; }, help)
      ->type_name("PATH");
}

void add_tonemap_options(CLI::App& app, Request& request) {
  TonemapRequest& own = request.tonemap;
  app.add_option("INPUT", request.operands, "An OpenEXR, Radiance .hdr or .npy file")
      ->required()
      ->expected(1);
  add_output(app, request, "A .png, .jpg, .tif or .npy file");
  app.add_option("--method", own.method, "The tone curve (default: knee)")
      ->check(CLI::IsMember({"knee", "srgb", "duan", "reinhard"}));
  app.add_option("--bits", own.bits, "Of the result (default: 8)")->check(CLI::IsMember({8, 16}));
  for (const ParameterInfo& parameter : find_operator("tonemap").parameters) {
    if (!parameter.default_value || parameter.kind != ParameterKind::kTensor) continue;
    app.add_option_function<double>(
        flag_for(parameter.name),
        [&own, name = parameter.name](double value) { own.numbers[name] = value; },
        fmt::format("See 'pixweld ops tonemap' (default: {})",
                    std::get<double>(*parameter.default_value)));
  }
  app.add_option("-p,--platform", own.platform, "An OpenCL platform's number, or part of its name");
  app.add_option("-t,--type", own.type, "The type of device; cpu+gpu splits each frame")
      ->check(CLI::IsMember({"cpu", "gpu", "cpu+gpu"}));
  app.add_option("--frames", own.frames, "How many to run (default: 1, or 20 with the next two)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000'000));
  app.add_flag("--iteration-statistic", own.statistic,
               "Print each device's time and share for each frame");
  app.add_flag("--input-swapping", own.swapping,
               "Give each frame a new input, and time them synchronous and double-buffered");
  app.add_flag("--verify", own.verify, "Compare the results with the host executor's");
}

using Command = int (*)(const Request&);

/// Parsing sets `chosen` and fills in `request`.
void add_commands(CLI::App& app, Request& request, Command& chosen) {
  const auto add = [&](const char* name, Command command, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
  };
  const auto add_job = [&](CLI::App& command) {
    command.add_option("INPUT", request.operands, "INPUT with -e, or else MODEL.onnx [TENSOR...]")
        ->required();
    add_chain(command, request);
  };

  CLI::App& running =
      add("run", run, "Run a chain of operators on images, arrays, videos or folders");
  running.add_option("INPUT", request.operands, "Images, .npy files, videos or folders")
      ->required();
  add_chain(running, request)->required();
  add_output(running, request,
             "An image, a video or a .npy file. 'out/{stem}.png' names each input's output, "
             "'out/{frame}.png' each frame's, and one .npy file or video holds them all");
  running.add_option("--fps", request.fps, "The output video's rate (default: the input's, or 25)");
  running.add_option("--codec", request.codec, "FFmpeg's name of the output video's encoder");
  running.add_option("--quality", request.quality, "Of a video (default: 60), JPEG or WebP (95)")
      ->check(CLI::Range(1, 100));
  running.add_flag("--skip-existing", request.skip_existing,
                   "Leave out inputs that have an output");
  running.add_option("--batch", request.batch, "Run a model on this many images at a time")
      ->type_name("N")
      ->check(CLI::Range(1, 65536));

  CLI::App& inferring = add("infer", infer, "Run an ONNX model on tensors");
  inferring.add_option("FILE", request.operands, "MODEL.onnx, then a .npy or .pb for each input")
      ->required();
  add_output(inferring, request, "The folder for output_0.npy, output_1.npy, ...")->required();

  add_tonemap_options(add("tonemap", tonemap, "Tone-map an HDR image, and time it"), request);

  CLI::App& explaining = add("explain", explain, "Show the kernels of a chain or a model");
  add_job(explaining);
  explaining.add_flag("--source", request.listings.source, "Print each kernel's OpenCL C");
  explaining.add_flag("--accesses", request.listings.accesses,
                      "Print the cache lines or local banks that each load and store touches");
  explaining.add_flag("--isa", request.explain.isa,
                      "Print each kernel's PTX or Gen assembly, with its spills");
  explaining
      .add_option("--isa-product", request.explain.isa_product,
                  "The same for another of Intel's GPUs, such as tgllp or dg2")
      ->type_name("NAME");

  add_job(add("bench", bench, "Time a chain or a model"));

  CLI::App& profiling = add("profile", profile, "Show where the time goes, and what to change");
  add_job(profiling);
  profiling
      .add_option(
          "--calls", request.calls,
          "How many calls to record, or frames of a video (default, or 0: up to 200, or 100)")
      ->type_name("N")
      ->check(CLI::Range(0, 1'000'000));
  profiling.add_option("--trace", request.trace, "Write a Chrome trace, for Perfetto")
      ->type_name("FILE");
  profiling
      .add_option("--html", request.html, "Write a page with the timeline and a roofline plot")
      ->type_name("FILE");

  CLI::App& tuning = add("tune", tune, "Find faster kernels for a chain or a model, and save them");
  add_job(tuning);
  tuning.add_option("--seconds", request.seconds, "The time budget (default: 60)");
  tuning.add_flag("--any-size", request.any_size, "Tune the plan that images of many sizes share");
  add_output(tuning, request, "Also export this call's winners to a table, to ship");

  add("devices", list_devices, "List the devices, or with --device one of them")
      .add_flag("--check", request.checks_devices,
                "Test each against the host executor, and print a report for a bug");
  add("ops", list_operators, "List the operators, or describe some")
      .add_option("NAME", request.operands, "Operators to describe");

  add_common_options(app, request);
  for (CLI::App* command : app.get_subcommands({})) add_common_options(*command, request);
}

int dispatch(int count, char** words) {
  CLI::App app("Compiles image operators and ONNX networks into fused OpenCL kernels.", "pixweld");
  app.set_version_flag("--version", "pixweld " PIXWELD_VERSION);
  app.require_subcommand(0, 1);
  Request request;
  Command chosen = nullptr;
  add_commands(app, request, chosen);

  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  try {
    app.parse(count, words);
  } catch (const CLI::Success& finished) {
    return app.exit(finished);
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) {
      reject("{}; see 'pixweld {} --help'", error.what(), app.get_subcommands()[0]->get_name());
    }
    const std::vector<std::string> unknown = app.remaining();
    if (unknown.empty() || unknown[0].starts_with('-')) {
      reject("{}; see 'pixweld --help'", error.what());
    }
    reject("unknown command '{}'; {}", unknown[0], advice(unknown[0], names));
  }
  if (chosen == nullptr) reject("give a command: {}; see 'pixweld --help'", joined(names));
  clean_up_on_signals();
  return chosen(request);
}

int status_of(int count, char** words) {
  try {
    const int status = dispatch(count, words);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw DeviceError("cannot write to standard output");
    }
    return status;
  } catch (const InputError& error) {
    print_error(error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kSystemFailure;
}

}  // namespace
}  // namespace pixweld::cli

int main(int count, char** words) { return pixweld::cli::status_of(count, words); }
