import json
import sys


def test_the_notebook_is_stored_without_outputs(examples):
    cells = json.loads((examples / "critical_path.ipynb").read_text())["cells"]
    assert cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_the_notebook_runs(needs, examples, tmp_path, monkeypatch):
    needs("pandas", "ipykernel", "nbclient")
    import nbclient
    import nbformat

    # A kernel of our own, since the user's `python3` may be another environment's.
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = tmp_path / "kernels/tracewh-test/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": argv, "display_name": "test", "language": "python"}))
    for variable in ("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR", "TMPDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(examples / "critical_path.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, kernel_name="tracewh-test").execute(cwd=examples)
    printed = "".join(out.get("text", "") for c in notebook.cells for out in c.get("outputs", ()))
    assert float(printed.split("The window gains ")[1].split()[0].replace(",", "")) > 0
    assert len(list(tmp_path.glob("*/*/overlaid_critical_path_*"))) == 2
