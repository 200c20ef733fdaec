# Ruby loads this into every process of a test gate. If Minitest runs, it writes down each result.
# It requires nothing, since that could fix a library's version before Bundler has chosen one.
module TribunalMinitest
  def start(*)
    # A Ruby that a test starts is that test's subject.
    ENV["RUBYOPT"] = ENV["RUBYOPT"].to_s.sub("-rtribunal_minitest", "").strip
    TribunalMinitest.narrow unless TribunalMinitest.reporter
    TribunalMinitest.reporter ||= self
    super
  end

  def record(result)
    TribunalMinitest.results << TribunalMinitest.entry(result) if equal?(TribunalMinitest.reporter)
    super
  end

  def report(*)
    if equal?(TribunalMinitest.reporter)
      file = File.join(__dir__, "..", "minitest-#{Process.pid}.tests.json")
      File.write(file, %({"testResults": [#{TribunalMinitest.results.join(",")}]}))
    end
    super
  end

  @results = []

  class << self
    attr_accessor :reporter
    attr_reader :results

    def narrow
      focus = File.join(__dir__, "..", "focus.txt")
      return unless File.exist?(focus)

      wanted = File.read(focus, encoding: "UTF-8").split("\n")
      # All are listed first, since a group inherits the method from the one around it.
      Minitest::Runnable.runnables.map { |group| [group, group.runnable_methods] }.each do |group, names|
        chosen = names.select { |name| wanted.include?(File.expand_path(group.instance_method(name).source_location[0])) }
        group.define_singleton_method(:runnable_methods) { equal?(group) ? chosen : super() } if names.any?
      end
    end

    def entry(result)
      file = result.respond_to?(:source_location) ? File.expand_path(result.source_location[0]) : ""
      group = result.respond_to?(:klass) ? result.klass : result.class
      # A spec's number changes when another is put before it.
      name = "#{group}::#{result.name.to_s.sub(/\Atest_\d{4}_/, "")}"
      status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      messages = result.failures.map { |failure| json(failure.message) }.join(",")
      in_setup = Array(result.failures.first&.backtrace).any? { |line| line =~ /[`#](before_|after_)?setup'/ }
      test = %({"title": #{json(name)}, "status": "#{status}", "inSetup": #{in_setup}, "failureMessages": [#{messages}]})
      %({"name": #{json(file)}, "assertionResults": [#{test}]})
    end

    def json(text)
      text = text.to_s.dup.force_encoding("UTF-8").scrub
      %("#{text.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}")
    end
  end

  name_of = Module.instance_method(:name)
  TracePoint.new(:end) do |trace|
    next unless name_of.bind(trace.self).call == "Minitest::CompositeReporter"

    trace.self.prepend(TribunalMinitest)
    trace.disable
  end.enable
end
