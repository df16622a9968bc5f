import os

from django.contrib.auth.models import User

for name in ("alice", "bob"):
    User.objects.create_superuser(name, password=os.environ["ADMIN_PASSWORD"])
