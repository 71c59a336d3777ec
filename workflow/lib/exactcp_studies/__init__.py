"""The experiments behind the workflow. Nothing here is public interface."""
