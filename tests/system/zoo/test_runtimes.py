"""Interpreters, with their collectors, JITs, signals and stacks of their own."""

from .rows import Row, check, each

LUA = """local seen, n = {}, 0
    local function square(i) return tostring(i * i % 101) end
    for i = 0, 20000 do seen[coroutine.wrap(square)(i)] = {} end
    for _ in pairs(seen) do n = n + 1 end
    print(n .. " squares")"""
PYTHON = """if True:
    from concurrent.futures import ThreadPoolExecutor
    sets = ThreadPoolExecutor(4).map(lambda n: {str(i * i % 101) for i in range(n)}, [50000] * 4)
    print(len(set().union(*sets)), "squares")"""
JAVASCRIPT = """const seen = new Set();
    for (let i = 0; i < 2e5; i++) seen.add(JSON.stringify({ square: i * i % 101 }));
    require("zlib").gzip("text", () => console.log(seen.size + " squares"));"""
LISP = """(flet ((work () (loop for i below 100000 collect (mod (* i i) 101))))
    (let ((thread (sb-thread:make-thread #'work)))
      (gc :full t)
      (format t "~a squares~%" (length (remove-duplicates (sb-thread:join-thread thread))))))"""
SCHEME = """(use-modules (ice-9 threads) (srfi srfi-1))
    (define (work) (delete-duplicates (map (lambda (i) (modulo (* i i) 101)) (iota 2000))))
    (define thread (call-with-new-thread work))
    (gc)
    (format #t "~a squares~%" (length (join-thread thread)))"""
RUBY = """threads = 4.times.map { Thread.new { (0..20000).map { |i| (i * i % 101).to_s * 50 } } }
    puts "#{threads.flat_map(&:value).uniq.size} squares" """
PHP = """for ($i = 0; $i < 100000; $i++) $seen[hash("md5", $i * $i % 101)] = [$i];
    echo count($seen), " squares\n";"""
ERLANG = """Self = self(), Numbers = lists:seq(0, 5000),
    [spawn(fun() -> Self ! I * I rem 101 end) || I <- Numbers],
    io:format("~b squares~n", [length(lists:usort([receive S -> S end || _ <- Numbers]))]),
    halt()."""
PERL = """use threads; my %seen = map { $_->join } map {
        threads->create({ list => 1 }, sub { map { $_ * $_ % 101, 1 } 0 .. 20000 }) } 1 .. 3;
    print scalar(keys %seen), " squares\n" """
PROLOG = """numlist(0, 5000, L), concurrent_maplist([I, S]>>(S is I * I mod 101), L, All),
    sort(All, Set), length(Set, N), format("~d squares~n", [N])"""
TCL = """for {set i 0} {$i < 50000} {incr i} { lappend seen([expr {$i * $i % 101}]) $i }
    puts "[array size seen] squares" """
AWK = 'BEGIN { for (i = 0; i < 50000; i++) seen[i * i % 101][i]; print length(seen), "squares" }'


@each(
    Row("java", "java -XX:-UsePerfData Squares", before="javac Squares.java"),
    Row("java-zgc", "java -XX:-UsePerfData -XX:+UseZGC -Xmx64m Squares",
        before="javac Squares.java"),
    Row("node", ["node", "-e", JAVASCRIPT], quick=True),
    Row("luajit", ["luajit", "-e", LUA], quick=True),
    Row("lua", ["lua5.4", "-e", LUA]),
    Row("python", ["python3", "-c", PYTHON]),
    Row("pypy", ["pypy3", "-c", PYTHON]),
    Row("mono", "mono Squares.exe", before="mcs Squares.cs"),
    Row("sbcl", ["sbcl", "--noinform", "--non-interactive", "--eval", LISP]),
    Row("guile", ["guile", "-c", SCHEME]),
    Row("ruby", ["ruby", "-e", RUBY]),
    Row("php", ["php", "-r", PHP]),
    Row("erlang", ["erl", "-noshell", "-eval", ERLANG], program="beam.smp"),
    Row("ocaml", "ocaml squares.ml"),
    Row("perl", ["perl", "-e", PERL]),
    Row("prolog", ["swipl", "-g", PROLOG, "-t", "halt"]),
    Row("tcl", "tclsh squares.tcl", files={"squares.tcl": TCL}),
    Row("gawk", ["gawk", AWK]),
    Row("jq", ["jq", "-nr", r'[range(20000) | . * . % 101] | unique | "\(length) squares"']),
    Row("cgo", "./squares", before="go build squares.go", ends_unseen=True),
)
def test_a_runtime_is_unharmed(row):
    check(row)
